import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { failure } from '../error.js'
import { CREDIT_WINDOW } from '../protocol.js'
import { attach } from './attach.js'

const status = { phase: 'live', indexed: 5, generation: 'g', outdated: false, error: null }
const tick = (ms = 0) => vi.advanceTimersByTimeAsync(ms)

beforeEach(() => void vi.useFakeTimers())
afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllGlobals()
})

/** A worker that answers `connect` and nothing else. Each link is a new one. */
async function scripted(options = {}, readModule = async (url) => `code of ${url}`) {
  const links = []
  const dial = (events) => {
    const link = { events, sent: [], post: (...frame) => events.frame(JSON.stringify(frame)) }
    links.push(link)
    queueMicrotask(events.open)
    return {
      close() {},
      send(text) {
        const [json, bulk] = text.split('\n')
        const request = { ...JSON.parse(json), ...(bulk && { bulk }) }
        link.sent.push(request)
        const value = { id: 'id', status, coherence: `token ${links.length}` }
        if (request.op === 'connect') queueMicrotask(() => link.post({ type: 'reply', id: request.id, value }))
      },
    }
  }
  const indexer = await attach({ name: 'test', ...options }, dial, readModule)
  const sent = (op) => links.at(-1).sent.filter((request) => request.op === op)
  return {
    indexer,
    links,
    sent,
    post: (...frame) => links.at(-1).post(...frame),
    answer: (op, type, value) => links.at(-1).post({ type, id: sent(op).at(-1).id, value }),
    async lose(reason = 'died') {
      links.at(-1).events.lost(reason, failure('WORKER_FAILED', 'Gone.', { retryable: true }))
      await vi.advanceTimersToNextTimerAsync()
    },
  }
}

test('undefined, bigints and __proto__ travel as data', async () => {
  const { indexer, sent, links } = await scripted()
  const listed = Reflect.get(indexer.db, '__proto__').list({
    where: { a: undefined, b: 1n, ['__proto__']: Number.NaN },
  })
  const [{ id, read }] = sent('read')
  expect(read.entity).toBe('__proto__')
  expect(JSON.stringify(read.query.where)).toBe(
    '{"a":{"$undefined":true},"b":{"$bigint":"1"},"__proto__":{"$number":"NaN"}}',
  )
  const row = '{"__proto__":{"$bigint":"2"},"note":{"$json":{"$bigint":"3"}}}'
  links[0].events.frame(`[{"type":"reply","id":${id},"value":${row}}]`)
  expect(Object.entries(await listed)).toEqual([
    ['__proto__', 2n],
    ['note', { $bigint: '3' }],
  ])
})

test('what is not plain data is refused, with its place', async () => {
  const { indexer, sent } = await scripted()
  const cycle = {}
  cycle.or = [cycle, cycle]
  for (const [where, message] of [
    [cycle, /where\.or.*contains itself/],
    [{ name: '\ud800' }, /where\.name.*surrogate/],
    [{ owner: { in: new Set() } }, /where\.owner\.in` is of type Set/],
  ]) {
    const refusal = { name: 'TabfoldError', code: 'INVALID_QUERY', message: expect.stringMatching(message) }
    await expect(indexer.db.row.list({ where })).rejects.toMatchObject(refusal)
    await expect(indexer.db.row.subscribe({ where }).next()).rejects.toMatchObject(refusal)
  }
  expect(sent('read')).toEqual([])
})

test('after a loss a read is sent again, and a promotion is not', async () => {
  const { indexer, sent, answer, lose } = await scripted()
  const phases = []
  const moves = []
  indexer.onStatus(({ phase }) => phases.push(phase))
  indexer.onStateMoved((move) => moves.push(move))
  const read = indexer.db.row.get(1)
  const promoted = indexer.generations.promote('g').catch((error) => error)
  await lose()
  expect(sent('connect')[0].options).toMatchObject({ reattach: true, recovering: true })
  expect(sent('promote')).toEqual([])
  answer('read', 'reply', null)
  expect(await read).toBeUndefined()
  expect(await promoted).toMatchObject({ code: 'WORKER_FAILED', retryable: true })
  expect(phases).toEqual(['live', 'stalled', 'live'])
  expect(moves).toEqual([{ kind: 'repointed', generation: 'g', coherence: 'token 2' }])
})

test('a call that keeps crashing the worker fails, and restarts slow down', async () => {
  const { indexer, lose, sent } = await scripted()
  const read = indexer.db.row.get(1).catch((error) => error)
  const waits = []
  for (let crash = 0; crash < 5; crash++) {
    const before = Date.now()
    await lose('crashed')
    waits.push(Date.now() - before)
  }
  expect(await read).toMatchObject({ code: 'WORKER_FAILED' })
  expect(sent('read')).toEqual([])
  expect(waits).toEqual([0, 200, 400, 800, 1600])
})

test('a watch that is resumed is silent until its rows change', async () => {
  const { indexer, answer, lose } = await scripted()
  const blocks = []
  indexer.db.row.watch({}, ({ block }) => blocks.push(block))
  answer('subscribe', 'item', { rows: [1], block: 1, caughtUp: true })
  await lose()
  answer('subscribe', 'item', { rows: [1], block: 2, caughtUp: true })
  await lose()
  answer('subscribe', 'item', { rows: [2], block: 3, caughtUp: true })
  expect(blocks).toEqual([1, 3])
})

test('a watch stays in force through an error, and passes on the next answer even if it is the same', async () => {
  const { indexer, answer, post, sent, lose } = await scripted()
  const heard = []
  const page = { rows: [1], block: 1, caughtUp: true }
  const stop = indexer.db.row.watch(
    {},
    ({ rows }) => heard.push(rows),
    ({ code }) => heard.push(code),
  )
  answer('subscribe', 'item', page)
  const { id } = sent('subscribe').at(-1)
  post({ type: 'suspended', id, error: { code: 'OUTDATED', message: 'Reload.', retryable: false } })
  await lose()
  answer('subscribe', 'item', page)
  expect(heard).toEqual([[1], 'OUTDATED', [1]])
  stop()
  expect(sent('cancel')).toMatchObject([{ subscription: id }])
})

test('an iterator that is sent again says when it was called, whatever the system clock does', async () => {
  const { indexer, answer, sent, lose } = await scripted()
  answer('subscribe', 'item', { ...status, head: 7 })
  indexer.events.subscribe()
  expect(sent('subscribe').at(-1).called).toEqual({ age: 0, head: 7 })
  await tick(3000)
  vi.setSystemTime(Date.now() - 3_600_000)
  await lose()
  expect(sent('subscribe').at(-1).called).toEqual({ age: 3000, head: 7 })
})

test('the back-off ends after a stable link, though the system clock was set back', async () => {
  const { lose } = await scripted()
  for (let crash = 0; crash < 3; crash++) await lose('crashed')
  await tick(11_000)
  vi.setSystemTime(Date.now() - 3_600_000)
  const before = performance.now()
  await lose('crashed')
  expect(performance.now() - before).toBe(0)
})

test('events resume after the last item that was taken, and rows fail after what had arrived', async () => {
  const { indexer, answer, sent, lose } = await scripted()
  const rows = indexer.db.row.subscribe()
  answer('subscribe', 'reply', null)
  answer('subscribe', 'item', { kind: 'changed' })
  const events = indexer.events.subscribe({ event: 'a.B', where: { value: 1n } })
  answer('subscribe', 'reply', 'c0')
  await lose()
  expect(sent('subscribe').at(-1).topic.query.from).toBe('c0')
  for (const cursor of ['c1', 'c2']) answer('subscribe', 'item', { cursor })
  await events.next()
  await lose()
  expect(sent('subscribe').at(-1).topic.query).toEqual({ event: 'a.B', where: { value: { $bigint: '1' } }, from: 'c1' })
  answer('subscribe', 'item', { cursor: 'c2 again' })
  expect((await events.next()).value.cursor).toBe('c2 again')
  expect((await rows.next()).value).toEqual({ kind: 'changed' })
  await expect(rows.next()).rejects.toMatchObject({ code: 'SUBSCRIPTION_LOST' })
})

test('an iterator returns credit only as it is consumed', async () => {
  const { indexer, answer, sent } = await scripted()
  const events = indexer.events.subscribe()
  for (let item = 0; item < CREDIT_WINDOW; item++) answer('subscribe', 'item', { cursor: `${item}` })
  expect(sent('credit')).toEqual([])
  for (let item = 0; item < CREDIT_WINDOW; item++) await events.next()
  expect(sent('credit').reduce((total, { items }) => total + items, 0)).toBe(CREDIT_WINDOW)
})

test('a listener may throw, cancel and subscribe in the middle of a frame', async () => {
  const reported = vi.fn()
  vi.stubGlobal('reportError', reported)
  const { indexer, sent, post } = await scripted()
  const heard = []
  indexer.onHead(() => {
    stop()
    indexer.onTabs(() => {})
    throw new Error('faulty')
  })
  const stop = indexer.onHead(() => heard.push('cancelled'))
  indexer.onHead(() => heard.push('last'))
  const heads = sent('subscribe').filter(({ topic }) => topic.kind === 'head')
  post(...heads.map(({ id }) => ({ type: 'item', id, value: {} })))
  expect(heard).toEqual(['last'])
  expect(reported).toHaveBeenCalledOnce()
  expect(sent('cancel')).toMatchObject([{ subscription: heads[1].id }])
})

test('close ends iterators cleanly, refuses calls and never dials again', async () => {
  const { indexer, links } = await scripted()
  const next = indexer.events.subscribe().next()
  const pending = indexer.synced().catch((error) => error)
  await indexer.close()
  expect(await next).toEqual({ done: true, value: undefined })
  expect(await pending).toMatchObject({ code: 'CLOSED' })
  await expect(indexer.db.row.count()).rejects.toMatchObject({ code: 'CLOSED' })
  await expect(indexer.events.subscribe().next()).rejects.toMatchObject({ code: 'CLOSED' })
  await tick(60_000)
  expect(links).toHaveLength(1)
})

test("a lent wallet only reads, and its errors are the node's own", async () => {
  const node = { code: 3, message: 'execution reverted', data: '0x1234' }
  const wrapped = Object.assign(new Error('URL: https://node.test/secret', { cause: node }), { code: -1 })
  const request = vi.fn(async ({ method }) => (method === 'eth_call' ? Promise.reject(wrapped) : '0x1'))
  const { sent, post } = await scripted({ rpc: ['https://node.test', { request }] })
  const [, { wallet }] = sent('connect')[0].options.endpoints
  for (const [call, method] of ['eth_chainId', 'eth_call', 'eth_sendTransaction'].entries()) {
    post({ type: 'wallet', call, wallet, request: JSON.stringify({ id: 1, method, params: [] }) })
    await tick()
  }
  const responses = sent('walletReply').map(({ bulk }) => JSON.parse(bulk))
  expect(responses).toMatchObject([{ result: '0x1' }, { error: node }, { error: { code: 4200 } }])
  expect(request).toHaveBeenCalledTimes(2)
})

test('each new build of a reference becomes the own processor, also after a loss', async () => {
  let rebuilt = (_url) => {}
  const stop = vi.fn()
  const onChange = (listener) => {
    rebuilt = listener
    return stop
  }
  const { indexer, sent, answer, lose } = await scripted({ processor: { url: 'https://app.test/1.js', onChange } })
  rebuilt('https://app.test/2.js')
  await tick()
  expect(sent('addGeneration')).toMatchObject([{ own: true, processor: { code: 'code of https://app.test/2.js' } }])
  answer('addGeneration', 'reply', {})
  await tick()
  await lose()
  expect(sent('connect')[0].options.processor.url).toBe('https://app.test/2.js')
  await indexer.close()
  expect(stop).toHaveBeenCalledOnce()
})

test('a processor imported with no plugin is refused, naming the plugin', async () => {
  await expect(scripted({ processor: { chainId: 1, contracts: {}, on: {} } })).rejects.toMatchObject({
    code: 'INVALID_PROCESSOR',
    message: expect.stringContaining('plugin'),
  })
})

test('on a server, importing is harmless and connecting says why it cannot work', async () => {
  const { connect } = await import('../index.js')
  await expect(connect({ name: 'test' })).rejects.toMatchObject({ message: expect.stringContaining('server') })
})

test("the values of a worker's error reach the caller, and the status if it ends the session", async () => {
  const { indexer, sent, post } = await scripted()
  const error = { code: 'OUTDATED', message: 'Reload.', retryable: false, block: 3, entity: 'row', cause: 'why' }
  const read = indexer.db.row.get(1)
  post({ type: 'failed', id: sent('read')[0].id, error })
  await expect(read).rejects.toMatchObject({ name: 'TabfoldError', ...error })
  post({ type: 'closed', error })
  expect(indexer.status.error).toStrictEqual(error)
})

test('what fails with a lost worker has that error as its cause', async () => {
  const { indexer, answer, lose } = await scripted()
  const nextRows = indexer.db.row.subscribe().next()
  answer('subscribe', 'reply', null)
  const outcomes = Promise.allSettled([nextRows, indexer.generations.promote('g')])
  await lose()
  const cause = { name: 'TabfoldError', message: 'Gone.' }
  expect(await outcomes).toMatchObject([
    { reason: { code: 'SUBSCRIPTION_LOST', cause } },
    { reason: { code: 'WORKER_FAILED', cause } },
  ])
})
