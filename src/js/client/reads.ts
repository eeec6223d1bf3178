import type { Read, ReadKind } from '../protocol.js'
import type { Indexer, Table } from '../types/index.js'
import { failure } from './error.js'
import { encode } from './json.js'
import type { Session } from './session.js'
import { iterate, listen } from './subscriptions.js'

function table(session: Session, entity: string): Table {
  // A read costs little more than its messages, so only what differs between two is encoded each time.
  const start = `{"op":"read","read":{"entity":${JSON.stringify(entity)},"kind":"`
  const part = (name: string, value: unknown) => encode(value, 'INVALID_QUERY', [name])
  const read = (kind: ReadKind, subject: unknown, query: unknown = null) =>
    session.ask<never>(() => `${start}${kind}","subject":${part('key', subject)},"query":${part('query', query)}}}`)
  const optional = (kind: ReadKind) => (subject: unknown, query: unknown) =>
    read(kind, subject, query).then((found) => found ?? undefined)
  const watch: Table['watch'] = (query, listener, onError) =>
    listen(session, { kind: 'watch', entity, query: query ?? null }, listener, onError)
  return {
    get: optional('get'),
    list: (query) => read('list', null, query),
    count: (query) => read('count', null, query),
    sum: (field, query) => read('sum', field, query),
    min: optional('min'),
    max: optional('max'),
    watch,
    live: (query = {}) => ({
      subscribe(run) {
        run(undefined)
        return watch(query, run)
      },
    }),
    subscribe: (query) => iterate(session, { kind: 'rows', entity, query: query ?? null }),
  }
}

/** Any name is a table: only the worker knows the schema, and it refuses the names that are not in it. */
export function tables(session: Session): Indexer['db'] {
  const made = new Map<string, Table>()
  return new Proxy(
    {},
    {
      get(_, name) {
        // Vue asks every object in its state for flags of this form, and would take a table for a yes.
        if (typeof name !== 'string' || name.startsWith('__v_')) return
        if (!made.has(name)) made.set(name, table(session, name))
        return made.get(name)
      },
    },
  )
}

function readOf(request: unknown): Read {
  const { entity, ...rest } = (request ?? {}) as Record<string, unknown>
  const kind = `${Object.keys(rest)}`
  if (typeof entity === 'string') {
    if (kind === 'get') return { entity, kind, subject: rest.get, query: null }
    if (kind === 'list') return { entity, kind, subject: null, query: rest.list ?? null }
  }
  throw failure('INVALID_QUERY', 'readAll takes a list of { entity, get } and { entity, list }.')
}

export async function readAll(session: Session, requests: unknown, query: unknown = null) {
  const reads = (Array.isArray(requests) ? requests : [null]).map(readOf)
  const answer = await session.call<{ results: unknown[] }>({ op: 'readAll', reads, query })
  return { ...answer, results: answer.results.map((result) => result ?? undefined) }
}
