import { type Address, defineProcessor } from 'tabfold/processor'
import { erc20Abi, zeroAddress } from 'viem'

export default ({ chainId, token }: { chainId: number; token: Address }) =>
  defineProcessor({
    chainId,
    contracts: { token: { abi: erc20Abi, address: token, startBlock: 0, events: { Transfer: true } } },
    entities: {
      holder: { key: ['owner'], fields: { owner: 'address', score: 'int256' }, indexes: [['score']] },
    },
    on: {
      'token.Transfer'({ args: { from, to, value } }, { db }) {
        if (from !== zeroAddress) db.holder.set({ owner: from, score: (db.holder.get(from)?.score ?? 0n) - value })
        db.holder.set({ owner: to, score: (db.holder.get(to)?.score ?? 0n) + value })
      },
    },
  })
