import { failure, TabfoldError } from '../client/error.js'
import { isReference } from '../client/options.js'
import { keepAlive, runInNode } from '../node/host.js'
import type { AnyProcessor, Contracts, Processor } from '../types/index.js'
import { Chain } from './chain.js'
import { logOf } from './encode.js'
import { Observer } from './handlers.js'
import type { MadeUpLog, MinedBlock, ProcessorTest, TestOptions } from './types.js'

export type * from './types.js'

/** The chain changes only when a test says so. */
const NEVER_MS = 2 ** 31 - 1

function whole(value: number, what: string, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`
  throw failure('INVALID_OPTIONS', `${what} must be a whole number ${range}, but is ${value}.`)
}

const highestStart = (contracts: Contracts) =>
  Math.max(1, ...Object.values(contracts).map(({ startBlock }) => Number(startBlock) || 0))

/** Runs a processor on the real core, over a chain that the test makes up. */
export async function testProcessor<const P extends AnyProcessor>(
  processor: P,
  ...[options]: object extends TestOptions<P> ? [options?: TestOptions<P>] : [options: TestOptions<P>]
): Promise<ProcessorTest<P>> {
  if (isReference(processor)) {
    const cure = "Run the test in Node, or without tabfold's bundler plugin."
    throw failure('INVALID_PROCESSOR', `This is a reference to a built processor, not the processor. ${cure}`)
  }
  const { params, reads = {}, firstBlock } = (options ?? {}) as TestOptions
  if (firstBlock !== undefined) whole(firstBlock, 'firstBlock', 1)
  const observer = new Observer(reads)
  let definition!: Processor
  let made: Chain | undefined
  // The core asks for the chain only once it has found the definition sound.
  const chainOf = () => {
    made ??= new Chain(
      Number(definition.chainId),
      (firstBlock ?? highestStart(definition.contracts)) - 1,
      observer.call,
    )
    return made
  }
  const { indexer } = await keepAlive(() =>
    runInNode({
      processor,
      params,
      label: 'under test',
      rpc: { request: (call) => chainOf().request(call) },
      pollInterval: NEVER_MS,
      adapt(given) {
        definition = given as unknown as Processor
        return { ...given, on: observer.watch(given.on) }
      },
    }),
  )
  const chain = chainOf()
  const logsOf = (logs: readonly MadeUpLog[]) => logs.map((log) => logOf(definition.contracts, log))

  let queue: Promise<unknown> = Promise.resolve()
  /** Changes take turns, so that each one's outcome is its own even where a test does not await them. */
  function change(work: () => unknown): Promise<MinedBlock> {
    const turn = async () => {
      await work()
      const error = await indexer.synced().catch((error: TabfoldError) => error)
      const { mistake, thrown } = observer
      observer.mistake = undefined
      if (mistake) throw mistake
      if (error) throw error.code === 'HANDLER_FAILED' && thrown ? new TabfoldError(error, { cause: thrown }) : error
      observer.thrown = undefined
      return chain.header(chain.head) as MinedBlock
    }
    const done = queue.then(() => keepAlive(turn))
    queue = done.catch(() => {})
    return done
  }

  const mine: ProcessorTest['mine'] = (logs = [], { timestamp } = {}) =>
    change(() => chain.mine(1, logsOf(logs), timestamp === undefined ? undefined : whole(timestamp, 'timestamp', 1)))

  const test: ProcessorTest = {
    db: indexer.db,
    events: indexer.events,
    readAll: indexer.readAll,
    get status() {
      return indexer.status
    },
    emit: (event, args, { timestamp, ...emitter } = {}) => mine([{ event, args, ...emitter }], { timestamp }),
    mine,
    mineEmpty: (count) => change(() => whole(count, 'count', 0) && chain.mine(count, [])),
    reorg: (depth, blocks = []) =>
      change(async () => {
        const [{ head }, replacements] = [chain, blocks.map(logsOf)]
        chain.cut(head - whole(depth, 'depth', 1, head - chain.base))
        for (const logs of replacements) chain.mine(1, logs)
        if (chain.head < head) chain.mine(head - chain.head, [])
        // `synced` would give the old failure before the core had seen the block go.
        if (indexer.status.phase === 'halted') await indexer.resync({ fromBlock: head - depth + 1 })
      }),
    close: () => queue.then(() => indexer.destroy()),
  }
  await change(() => {})
  return test as never
}
