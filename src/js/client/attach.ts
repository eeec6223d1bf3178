import type { Connect, Connected, Processor, Request, StateMoved, Status } from '../protocol.js'
import type { ConnectOptions, Detach, Indexer } from '../types/index.js'
import { failure, notify, report, type TabfoldError } from './error.js'
import { encode, fingerprint } from './json.js'
import type { Dial } from './link.js'
import {
  endpointsOf,
  fetchModule,
  isReference,
  loadProcessor,
  type ReadModule,
  seedUrls,
  soleOption,
} from './options.js'
import { onPresence, presence } from './page.js'
import { readAll, tables } from './reads.js'
import { Session } from './session.js'
import { iterate, listen } from './subscriptions.js'

/** Listeners that may add or remove listeners while they are called. */
function audience<Value>() {
  const members = new Set<{ listener: (value: Value) => void }>()
  return {
    add(listener: (value: Value) => void): Detach {
      const member = { listener }
      members.add(member)
      return () => void members.delete(member)
    },
    tell(value: Value) {
      for (const member of [...members]) if (members.has(member)) notify(member.listener, value)
    },
  }
}

/** Most apps lend no wallet, and never download the code for it. */
const loadLender = () =>
  import('./wallet.js').catch((cause) => {
    throw failure('MODULE_LOAD_FAILED', `tabfold's code for wallets did not load (${cause}). Reload the page.`)
  })

/** Makes an `Indexer` of whatever host `dial` reaches. It needs no browser. */
export async function attach<P>(
  options: ConnectOptions<P>,
  dial: Dial,
  readModule: ReadModule = fetchModule,
  session?: Session,
): Promise<Indexer<P>> {
  // The core names whatever in `settings` is not a setting.
  const { name, chainId, params, processor: input, rpc, seed, console: _, ...settings } = options ?? {}
  if (typeof name !== 'string')
    throw failure('INVALID_OPTIONS', 'connect needs a name, as in connect({ name, processor }).')
  const { endpoints, wallets } = endpointsOf(rpc)
  const given = { name, chainId: chainId ?? null, params: params ?? null, endpoints }
  // Encoded now: what the app does to its objects later must not make a reconnection another indexer.
  const fixed = encode(
    { ...given, settings: { ...settings, ...(seed != null && { seed: seedUrls(seed) }) } } satisfies Partial<Connect>,
    'INVALID_OPTIONS',
  )

  // The slowest thing first: the worker is found while the processor is fetched.
  const loaded = input == null ? undefined : loadProcessor(input, readModule)
  const lending = wallets.length > 0 ? loadLender() : undefined
  session ??= new Session(dial)
  const statuses = audience<Status>()
  const repoints = audience<StateMoved>()
  const detachers: Detach[] = []
  let own = 'null'
  let status: Status

  function setStatus(next: Status) {
    if (fingerprint(next) === fingerprint(status)) return
    status = next
    session!.head = next.head
    statuses.tell(next)
  }
  const showError = (phase: Status['phase'], error: TabfoldError) =>
    setStatus({ ...status, phase, outdated: status.outdated || error.code === 'OUTDATED', error: error.toJSON() })
  const sendPresence = () => session.tell({ op: 'presence', ...presence() })
  const offer = (processor: Processor, own: boolean) =>
    session.call<never>({ op: 'addGeneration', processor, own }, 'INVALID_PROCESSOR', own)
  const encodeOwn = (processor: Processor) => {
    own = encode(processor, 'INVALID_PROCESSOR')
    return processor
  }

  // Builds are offered one after another, so that the last one saved is the last one offered.
  let loading: Promise<unknown> = loaded?.then(encodeOwn) ?? Promise.resolve()
  if (isReference(input) && input.onChange) {
    const reload = async (url: string) => {
      const processor = await loadProcessor(url, readModule)
      await offer(processor, true)
      encodeOwn(processor)
    }
    detachers.push(
      input.onChange((url) => {
        loading = loading.then(() => reload(url)).catch((error) => error.code === 'CLOSED' || report(error))
      }),
    )
  }
  const detachAll = () => {
    for (const detach of detachers.splice(0)) detach()
  }
  const [lender] = await Promise.all([lending, loading]).catch((error) => {
    detachAll()
    session.close()
    throw error
  })

  const { id } = await new Promise<Connected>((resolve, reject) => {
    detachers.push(onPresence(sendPresence))
    listen(session, { kind: 'status' }, setStatus)
    session.start({
      request: (reattach, recovering) =>
        `{"op":"connect","options":{"reattach":${reattach},"recovering":${recovering},"processor":${own},${fixed.slice(1)}}`,
      connected(connected) {
        resolve(connected)
        // A session begins as visible and online.
        if (Object.values(presence()).includes(false)) sendPresence()
        setStatus(connected.status)
        repoints.tell({ kind: 'repointed', generation: status.generation ?? '', coherence: connected.coherence })
      },
      troubled: (error) => showError('stalled', error),
      ended(error) {
        reject(error)
        detachAll()
        if (status && error.code !== 'CLOSED') showError('halted', error)
      },
      wallet: (wallet, request) => lender!.askWallet(wallets[wallet], request),
    })
  })

  return {
    id,
    get status() {
      return status
    },
    db: tables(session) as never,
    readAll: (requests, query) => readAll(session, requests, query) as never,
    events: {
      list: (query) => session.call({ op: 'events', query: query ?? null }),
      watch: (query, listener, onError) =>
        listen(session, { kind: 'watchEvents', query: query ?? null }, listener, onError),
      subscribe: (query) => iterate(session, { kind: 'events', query: query ?? null }),
    },
    generations: {
      list: () => session.call({ op: 'generations' }),
      slots: () => session.call({ op: 'slots' }),
      add: async (added) => offer(await loadProcessor(soleOption(added, 'processor'), readModule), false),
      async promote(generation) {
        await session.call({ op: 'promote', generation: `${generation}` }, 'UNKNOWN_GENERATION', false)
      },
      reclaim: () => session.call({ op: 'reclaim' }, undefined, false),
    },
    ingest: {
      streams: () => session.call({ op: 'streams' }),
      async push(pushed) {
        const { logs, ...batch } = pushed ?? {}
        return session.ask(
          () => `${encode({ op: 'push', batch } satisfies Request, 'INVALID_BATCH')}\n${logsText(logs)}`,
        )
      },
    },
    async synced(block) {
      await session.call({ op: 'synced', block: block ?? null })
    },
    coherence: () => session.call({ op: 'coherence' }),
    onStatus(listener) {
      const detach = statuses.add(listener)
      notify(listener, status)
      return detach
    },
    onStateMoved(listener) {
      const both = [repoints.add(listener), listen(session, { kind: 'moved' }, listener)]
      return () => {
        for (const detach of both) detach()
      }
    },
    onHead: (listener) => listen(session, { kind: 'head' }, listener),
    onChainParams: (listener) => listen(session, { kind: 'chainParams' }, listener),
    onTransaction: (transaction, listener) => listen(session, { kind: 'transaction', transaction }, listener),
    onTabs: (listener) => listen(session, { kind: 'tabs' }, listener),
    inspect: () => session.call({ op: 'inspect' }),
    async resync(from) {
      await session.call({ op: 'resync', fromBlock: soleOption(from, 'fromBlock') as number }, 'INVALID_OPTIONS')
    },
    close: async () => session.close(),
    async destroy() {
      await session.call({ op: 'destroy' }).catch((error) => {
        if (error.code !== 'DESTROYED') throw error
      })
      session.close()
    },
  }
}

/** As a node would send them, also where viem has turned quantities into bigints and added `args`. */
function logsText(logs: unknown): string {
  // A replacer function would be several times as slow.
  const plain = (log: Record<string, unknown>) => {
    const copy = { ...log }
    for (const name in copy) {
      if (typeof copy[name] === 'bigint') copy[name] = Number(copy[name])
      else if (typeof copy[name] === 'object' && name !== 'topics') copy[name] = undefined
    }
    return copy
  }
  try {
    if (Array.isArray(logs)) return JSON.stringify(logs.map(plain))
  } catch {}
  throw failure('INVALID_BATCH', 'logs must be an array of logs, as eth_getLogs gives them.')
}
