import { startAnvil } from '../tests/support/anvil.js'
import { compile } from '../tests/support/solidity.js'

const SYMBOLS = ['FOLD', 'GOLD', 'SALT', 'TEA', 'SILK']
const HISTORY = { blocks: 60, transfersEach: 200 }
const TRAFFIC_MS = 2000
const REORG_DEPTH = 8
// Estimates are made on another block, where the contracts' dice fall otherwise.
const GAS = '0xe4e1c0'

const pick = (list) => list[Math.floor(Math.random() * list.length)]

/** A local chain with the demo's contracts, some history and steady traffic. */
export async function startChain() {
  const { Token, PoolFactory, Collection } = compile(new URL('./contracts/Demo.sol', import.meta.url))
  const anvil = await startAnvil()
  const accounts = anvil.accounts.slice(0, 3)
  const tokens = []
  for (const symbol of SYMBOLS) tokens.push(await anvil.deploy(Token, [symbol]))
  const [token] = tokens
  const factory = await anvil.deploy(PoolFactory)
  const collections = [await anvil.deploy(Collection), await anvil.deploy(Collection)]

  async function call(contract, ...what) {
    const hash = await anvil.rpc('eth_sendTransaction', { ...contract.transaction(...what), gas: GAS })
    await anvil.client.waitForTransactionReceipt({ hash, checkReplacement: false })
    return hash
  }

  /** What the page's buttons do. Each resolves to a transaction's hash, if it sent one. */
  const actions = {
    send: () => call(token, 'transfer', [pick(accounts.slice(1)), 5000n * 10n ** 18n]),
    reorg: () => anvil.reorg(REORG_DEPTH).then(() => null),
    createPool() {
      const first = pick(tokens)
      return call(factory, 'create', [first.address, pick(tokens.filter((other) => other !== first)).address])
    },
    mint: ({ to }) => call(pick(collections), 'mint', [to]),
    give({ from, collection, id }) {
      const to = accounts[(accounts.indexOf(from) + 1) % accounts.length]
      const contract = collections.find(({ address }) => address.toLowerCase() === collection)
      return call(contract, 'transferFrom', [from, to, BigInt(id)], from)
    },
  }

  for (const other of tokens.slice(1)) await call(factory, 'create', [token.address, other.address])
  await call(factory, 'trade', [200n])
  for (let i = 0; i < 15; i++) await actions.mint({ to: accounts[i % accounts.length] })
  for (let i = 0; i < HISTORY.blocks; i++) await call(token, 'churn', [BigInt(HISTORY.transfersEach)])

  // One at a time: a reorg must not take a transaction from under whoever waits for it.
  let queue = Promise.resolve()
  function inTurn(work) {
    const result = queue.then(work)
    queue = result.catch(() => {})
    return result
  }

  const makeTraffic = () => call(token, 'churn', [2n]).then(() => call(factory, 'trade', [1n]))
  const traffic = setInterval(() => inTurn(makeTraffic).catch((error) => console.error(error.message)), TRAFFIC_MS)

  return {
    deployment: {
      rpc: anvil.url,
      chainId: anvil.chainId,
      token: token.address,
      factory: factory.address,
      accounts,
    },
    act: (name, details) =>
      Object.hasOwn(actions, name)
        ? inTurn(() => actions[name](details))
        : Promise.reject(new Error(`No action ${name}`)),
    stop() {
      clearInterval(traffic)
      return anvil.stop()
    },
  }
}
