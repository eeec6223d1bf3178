import { CREDIT_WINDOW, type Topic } from '../protocol.js'
import type { Detach } from '../types/index.js'
import { failure, notify, report, type TabfoldError } from './error.js'
import { encode, fingerprint } from './json.js'
import type { Exchange, Session } from './session.js'

/** `resume` rewrites the request each time that it is sent. `consumed` counts an item towards the next credit. */
function subscribe(
  session: Session,
  topic: Topic,
  exchange: Omit<Exchange, 'request'>,
  resume?: (first: string) => string,
) {
  let id = 0
  let owed = 0
  try {
    // Encoded now, so that the app may go on to change its query object.
    const first = encode({ op: 'subscribe', topic }, 'INVALID_QUERY')
    id = session.begin({
      ...exchange,
      request() {
        owed = 0
        return resume?.(first) ?? first
      },
    })
  } catch (error) {
    queueMicrotask(() => exchange.fail(error as TabfoldError))
  }
  return {
    cancel: () => session.cancel(id),
    consumed() {
      if (++owed < CREDIT_WINDOW / 2) return
      session.tell({ op: 'credit', subscription: id, items: owed })
      owed = 0
    },
  }
}

/** A new `block` alone is no news of a live query. */
const gist = (value: unknown) => fingerprint(typeof value === 'object' ? { ...value, block: 0 } : value)

/** Gives each item to `listener`. A new link repeats the latest value, which is passed on only if it differs. */
export function listen<Value>(
  session: Session,
  topic: Topic,
  listener: (value: Value) => void,
  // The end of a session shows in status, so it is no uncaught error.
  onError = (error: TabfoldError): unknown => session.ended || report(error),
): Detach {
  let active = true
  let last: unknown
  let resumed = false
  const subscription = subscribe(session, topic, {
    reply() {},
    item(value) {
      const repeated = resumed && gist(value) === gist(last)
      resumed = false
      last = value
      subscription.consumed()
      if (!repeated) notify(listener, value as Value)
    },
    interrupted() {
      // Status is also written in the tab, and a move is an event rather than a value.
      resumed = topic.kind !== 'status' && topic.kind !== 'moved'
    },
    fail(error) {
      // The answer that follows an error is news, even if it is the same as the one before.
      last = undefined
      if (active) notify(onError, error)
    },
    end() {},
  })
  return () => {
    active = false
    subscription.cancel()
  }
}

/** Subscribes at once, not at the first `next`. Credit goes back as the app takes items. */
export function iterate<Item>(
  session: Session,
  topic: Extract<Topic, { kind: 'rows' | 'events' }>,
): AsyncIterableIterator<Item> {
  const items: Item[] = []
  const takers: { resolve(result: IteratorResult<Item>): void; reject(error: unknown): void }[] = []
  let begun = false
  let done = false
  let error: TabfoldError | undefined
  /** Of the last event item that the app took. */
  let cursor: unknown
  let calledAt: number | undefined
  const { head } = session

  function deliver() {
    while (takers.length > 0 && (items.length > 0 || done)) {
      const taker = takers.shift()!
      const value = items.shift()
      if (value) {
        cursor = (value as { cursor?: string }).cursor
        if (!done) subscription.consumed()
        taker.resolve({ done: false, value })
      } else if (error) {
        taker.reject(error)
        error = undefined
      } else {
        taker.resolve({ done: true, value: undefined })
      }
    }
  }
  function finish(cause?: TabfoldError) {
    if (!done) error = cause
    done = true
    deliver()
  }

  const subscription = subscribe(
    session,
    topic,
    {
      reply(start) {
        begun = true
        cursor ??= start
      },
      item(item) {
        items.push(item as Item)
        deliver()
      },
      interrupted({ message }) {
        if (topic.kind === 'rows' && begun) {
          return failure(
            'SUBSCRIPTION_LOST',
            `Changes may have been missed: subscribe again, with a seed. ${message}`,
            true,
          )
        }
        // They come again, from the cursor.
        items.length = 0
      },
      fail: finish,
      end: finish,
    },
    (first) => {
      const now = performance.now()
      calledAt ??= now
      const request = JSON.parse(first)
      if (cursor) request.topic.query = { ...request.topic.query, from: cursor }
      return JSON.stringify({ ...request, called: { age: now - calledAt, head } })
    },
  )

  return {
    [Symbol.asyncIterator]() {
      return this
    },
    next: () =>
      new Promise((resolve, reject) => {
        takers.push({ resolve, reject })
        deliver()
      }),
    async return() {
      subscription.cancel()
      items.length = 0
      error = undefined
      finish()
      return { done: true, value: undefined }
    },
  }
}
