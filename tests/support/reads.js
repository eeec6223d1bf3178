// A processor that keeps what its reads give.

import { compile } from './solidity.js'
import { js } from './source.js'
import { allRows } from './token.js'

export const { Oracle } = compile(new URL('./contracts/Oracle.sol', import.meta.url))

/** Keeps what `ask(call, read)` gives at each `Set`, where `call(functionName, ...args)` reads the oracle. */
export const asking = ({ address }, ask) => ({
  chainId: 31337,
  contracts: { oracle: { abi: Oracle.abi, address, startBlock: 0 } },
  entities: { answer: { key: 'block', fields: { block: 'uint32', value: 'json' } } },
  on: {
    'oracle.Set': js`async ({ address, blockNumber }, { db, read }) => {
      const call = (functionName, ...args) => read({ address, abi: ${Oracle.abi}, functionName, args })
      db.answer.set({ block: blockNumber, value: await (${ask})(call, read) })
    }`,
  },
})

export async function answers(indexer) {
  await indexer.synced()
  return (await allRows(indexer, 'answer')).map(({ value }) => value)
}

/** The code of tokens whose every function fails. */
const JUNK = {
  loops: '5b600056',
  underflowsTheStack: '01',
  overflowsTheStack: '5b6000600056',
  meetsAnUnknownOpcode: '0c',
  jumpsNowhere: '600956',
  readsPastReturnData: '6001600060003e',
  asksForEndlessMemory: '600160001952',
  revertsWithNoData: '60006000fd',
}

/** Puts each junk token on anvil. Gives an `ask` that reads their symbols, and what it should give. */
export async function plantJunk(anvil) {
  const tokens = Object.values(JUNK).map((code, index) => ({ code, address: `0x${`${index + 11}`.repeat(20)}` }))
  for (const { code, address } of tokens) await anvil.rpc('anvil_setCode', address, `0x${code}`)
  const addresses = tokens.map(({ address }) => address)
  return {
    ask: js`(_call, read) => Promise.all(${addresses}.map((address) =>
      read({ address, abi: ['function symbol() view returns (string)'], functionName: 'symbol' })
        .catch(({ code, message }) => code + ' ' + message)))`,
    expected: addresses.map((address) => `READ_REVERTED read: ${address}: symbol() reverted: no reason given`),
  }
}
