// What the format fixture holds. Once a release has shipped with it, neither the history nor the questions may change.

import { js } from './source.js'
import { account, eventLog, randomTransfers, seeded, token, tokenAbi, tokenProcessor } from './token.js'

export const fixtureFolder = new URL('../fixtures/format-1/', import.meta.url)

const factory = `0x${'fa'.repeat(20)}`
const created = 'event Created(address indexed child, string name)'
const child = (number) => account(0xc0 + number)

/** Counts in the worker's `handled` how often a handler has run. */
const counted = (processor) => js`((processor) => {
  const count = (handler) => (...args) => ((globalThis.handled = (globalThis.handled ?? 0) + 1), handler(...args))
  return { ...processor, on: Object.fromEntries(Object.entries(processor.on).map(([key, on]) => [key, count(on)])) }
})(${processor})`

export const older = counted(tokenProcessor())

const plain = tokenProcessor({ contract: { include: ['timestamp'] } })
export const newer = counted({
  ...plain,
  contracts: {
    ...plain.contracts,
    factory: { abi: [created], address: factory, startBlock: 0, include: ['timestamp', 'transaction'] },
    child: { abi: tokenAbi, address: { factory: 'factory.Created', arg: 'child' }, startBlock: 0 },
  },
  entities: {
    ...plain.entities,
    child: {
      key: ['address', 'born'],
      fields: {
        address: 'address',
        born: 'uint48',
        name: 'string',
        even: 'bool',
        input: 'bytes',
        tag: 'bytes1',
        hash: 'bytes32',
        small: 'uint8',
        below: 'int8',
        supply: 'uint256',
        debt: 'int256',
        share: 'float64',
        details: 'json',
        moves: 'uint256[]',
        last: 'address?',
        note: 'string?',
      },
      indexes: [['supply', 'name']],
    },
  },
  on: {
    ...plain.on,
    async 'factory.Created'({ args, blockNumber, blockHash, timestamp, transaction }, { db, read }) {
      const abi = ['function supply() view returns (uint256)']
      const supply = await read({ address: args.child, abi, functionName: 'supply' })
      db.child.set({
        address: args.child,
        born: timestamp,
        name: args.name,
        even: blockNumber % 2 === 0,
        input: transaction.input,
        tag: '0x01',
        hash: blockHash,
        small: 255,
        below: -128,
        supply,
        debt: -supply,
        share: blockNumber / -8,
        details: { from: transaction.from, list: [1, null, 'two'] },
        moves: [],
      })
    },
    'child.Transfer'({ address, args }, { db }) {
      const [row] = db.child.list({ where: { address } })
      db.child.set({ ...row, moves: [...row.moves, args.value], last: args.to })
    },
  },
})

/** Has the source of `newer`, and needs no node to fold it. */
export const readless = js`((processor) => ({ ...processor, on: { 'token.Transfer': processor.on['token.Transfer'] } }))(${newer})`

/** Mines the part of the history that the `older` generation has folded (0), or the rest (1). */
export function minePart(node, part) {
  const random = seeded(part + 1)
  node.call = (_, block) => `0x${((1n << 200n) + BigInt(block)).toString(16).padStart(64, '0')}`
  for (let block = 0; block < [30, 6][part]; block++) {
    const logs = randomTransfers(random, 2, 6)
    if (block % 10 === 0) {
      const log = eventLog(factory, created, [child(part * 3 + block / 10), `nul \0 één ${block}`])
      logs.push({ ...log, transaction: { input: '0x000102', value: '0x7' } })
    }
    if (block % 4 === 1) logs.push({ ...logs[0], address: child(part * 3) })
    node.mine(logs)
    if (part === 0) node.mineEmpty(7)
  }
}

/** All that a visitor could ask of it, as plain JSON. */
export async function survey(indexer) {
  const events = async (query) => (await indexer.events.list(query)).events
  const rows = async (entity, query = {}) => (await indexer.db[entity].list(query)).rows
  const answers = {
    generations: (await indexer.generations.list()).map(({ id, stream, slot, indexed }) => ({
      id,
      stream,
      slot,
      indexed,
    })),
    balances: await rows('balance'),
    children: await rows('child', { orderBy: { supply: 'desc' } }),
    earlierBalances: await rows('balance', { at: 200 }),
    earlierChildren: await rows('child', { at: 200 }),
    events: await events({}),
    filtered: await events({ event: 'token.Transfer', address: token, where: { to: account(1) } }),
  }
  return plainJson(answers)
}

export const plainJson = (data) =>
  JSON.parse(JSON.stringify(data, (_, value) => (typeof value === 'bigint' ? `${value}n` : value)))

/** Runs in a page: the origin's one database, with bytes in base64. */
export async function dumpDatabase() {
  const result = (request) =>
    new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)))
  const [{ name, version }] = await indexedDB.databases()
  const database = await result(indexedDB.open(name))
  const transaction = database.transaction(database.objectStoreNames)
  const stores = {}
  for (const store of database.objectStoreNames) {
    const source = transaction.objectStore(store)
    const [keys, values] = await Promise.all([source.getAllKeys(), source.getAll()].map(result))
    const plain = (value) => {
      if (typeof value !== 'object') return value
      return { type: value.constructor.name, base64: btoa(String.fromCharCode(...new Uint8Array(value))) }
    }
    stores[store] = keys.map((key, index) => [key, plain(values[index])])
  }
  database.close()
  return { name, version, stores }
}

/** Runs in a page: the reverse of `dumpDatabase`. */
export async function loadDatabase({ name, version, stores }) {
  const revive = (value) => {
    if (typeof value !== 'object') return value
    const bytes = Uint8Array.from(atob(value.base64), (letter) => letter.charCodeAt(0))
    return value.type === 'ArrayBuffer' ? bytes.buffer : bytes
  }
  const request = indexedDB.open(name, version)
  request.onupgradeneeded = () => {
    for (const [store, entries] of Object.entries(stores)) {
      const made = request.result.createObjectStore(store)
      for (const [key, value] of entries) made.put(revive(value), key)
    }
  }
  await new Promise((onsuccess, onerror) => Object.assign(request, { onsuccess, onerror }))
  request.result.close()
}
