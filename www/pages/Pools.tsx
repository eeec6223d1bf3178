import { useIndexer, useRows } from 'tabfold/react'
import { act, deployment } from '../deployment.js'
import { Action, Card, count, Devtools, Reorg, Short, Sync, Table, tokens } from '../parts.js'
import processor from '../processors/pools.processor.js'

const { rpc, chainId, factory } = deployment

export function Pools() {
  const { indexer, error } = useIndexer({
    name: 'pools',
    processor,
    params: { chainId, factory },
    rpc,
    pollInterval: 500,
  })
  const pools = useRows(indexer, 'pool', { orderBy: { volume: 'desc' }, limit: 50 })
  return (
    <>
      <Sync indexer={indexer} error={error}>
        <Action primary run={() => act('createPool')}>
          Create a pool
        </Action>
        <Reorg />
      </Sync>
      <div className="wide">
        <Card title="Every pool of the factory" error={pools.error}>
          <p className="quiet">Pools are found from the factory's logs, and a handler reads each token's symbol.</p>
          <Table
            head={['Pair', 'Pool', 'Swaps', 'Volume']}
            rows={pools.data?.rows.map(({ address, pair, swaps, volume }) => ({
              key: address,
              cells: [pair, <Short key="pool" hex={address} />, count(swaps), tokens(volume)],
            }))}
          />
        </Card>
      </div>
      <Devtools indexer={indexer} />
    </>
  )
}
