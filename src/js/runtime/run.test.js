import { afterEach, expect, test, vi } from 'vitest'
import { fakeCore } from './fake-core.test-support.js'

const FINISHED = 'work only until their handler has finished'
const call = () => ({ address: '0x', abi: ['function f() returns (uint8)'], functionName: 'f' })
const newCore = () => fakeCore({ id: 'uint8' })

/** Fakes the clocks, so that `spend` stands for a handler's own work. */
const withClock = () => vi.useFakeTimers({ toFake: ['Date', 'performance'] })
const spend = (ms) => () => void vi.advanceTimersByTime(ms)

afterEach(() => vi.useRealTimers())

test.each([
  [new Error('no'), 'no'],
  [new RangeError('no'), 'RangeError: no'],
  ['no', 'no'],
  [undefined, 'threw undefined'],
  [{ status: 1n }, 'threw {"status":"1n"}'],
  [Symbol('no'), 'threw Symbol(no)'],
  [new Proxy({}, { get: () => null.member }), 'threw a value that cannot be read'],
])('whatever a handler throws or rejects with is reported for its delivery (%#)', async (thrown, message) => {
  const fail = () => {
    throw thrown
  }
  expect(newCore().run(() => {}, fail)).toEqual({ delivery: 1, message })
  expect(
    await newCore().run(
      async () => {},
      async () => fail(),
    ),
  ).toEqual({ delivery: 1, message })
})

test.each([
  ['an async handler', (check) => async () => check(await null)],
  ['a plain handler that has returned a promise before', (check) => () => Promise.resolve().then(check)],
])('db and read throw once their handler has finished, even while %s waits', async (_, waiting) => {
  const core = newCore()
  let stale
  const keep = ({ db, read }) => {
    stale = { set: db.row.set, read }
  }
  const check = () => {
    expect(() => stale.set({ id: 1 })).toThrow(FINISHED)
    expect(() => stale.read(call())).toThrow(FINISHED)
  }
  const outcome = await core.run(
    waiting(() => {}),
    keep,
    waiting(check),
  )
  check()
  expect([outcome, core.stored.size]).toEqual([3, 0])
})

test('an abandoned handler cannot touch the run after it', async () => {
  const core = newCore()
  const [wakes, seen] = [[], []]
  const sleep = () => new Promise((resolve) => wakes.push(resolve))
  const abandoned = core.run(async ({ db }) => {
    db.row.set({ id: 1 })
    await sleep()
    db.row.set({ id: 2 })
  })
  core.handlers.reset()
  const later = core.run(async ({ db }) => {
    db.row.set({ id: 3 })
    await sleep()
    seen.push(db.row.get(1), db.row.get(2), db.row.get(3))
  })
  wakes[0]()
  expect(await abandoned).toBe(0)
  wakes[1]()
  expect([await later, seen, core.strays]).toEqual([1, [undefined, undefined, { id: 3 }], []])
})

test('reads run together, send an ABI once, and a revert can be caught', async () => {
  const core = newCore()
  let results
  const outcome = core.run(async ({ read }) => {
    results = await Promise.all([read(call()), read(call()).catch((error) => error.code)])
  })
  expect([core.calls.length, core.abis.length]).toEqual([2, 1])
  core.calls[1].reject({ code: 'READ_REVERTED', message: 'no' })
  core.calls[0].answer(7)
  expect([await outcome, results]).toEqual([1, [7, 'READ_REVERTED']])
})

test('a read that nothing waits for fails its handler', () => {
  expect(newCore().run(({ read }) => void read(call())).message).toContain('make it async and await it')
})

test('a job that has waited long ends after the block, with its writes', async () => {
  vi.useFakeTimers()
  const core = newCore()
  const slow = async ({ db, read }) => db.row.set({ id: await read(call()) })
  const outcome = core.run(slow, slow)
  await vi.advanceTimersByTimeAsync(3_600_000)
  core.calls[0].answer(7)
  expect([await outcome, core.endedBlocks, core.writes, vi.getTimerCount()]).toEqual([1, [1], [[0, 7]], 0])
})

test('a handler whose promise never settles fails', async () => {
  vi.useFakeTimers()
  const outcome = newCore().run(() => new Promise(() => {}))
  await vi.advanceTimersByTimeAsync(30_000)
  expect((await outcome).message).toContain('waited 30 s')
})

test('a mistake in a read fails the run, whatever the handler catches', async () => {
  const seen = []
  const catching = async ({ db, read }) => {
    for (;;) {
      seen.push(await read({ ...call(), address: '' }).catch(() => '?'))
      db.row.set({ id: 1 })
    }
  }
  const core = newCore()
  expect(await core.run(() => {}, catching)).toEqual({ delivery: 1, message: 'read: no address' })
  expect([seen, core.stored.size, core.strays]).toEqual([[], 0, []])
})

test.each([
  ['plain', (work) => work],
  ['async', (work) => async () => work()],
])('a long block of %s handlers pauses after each slow one, and is ended whole', async (_, kind) => {
  withClock()
  const core = Object.assign(newCore(), { isOneBlock: true })
  const steps = [...Array(100).fill(0), 4000, 4000, 0, 4000, 0].map((ms) => kind(spend(ms)))
  expect([await core.run(...steps), core.pauses, core.endedBlocks]).toEqual([105, 3, [105]])
})

test('a run of slow blocks ends early, also where the system clock is set back', () => {
  withClock()
  const core = newCore()
  const slow = () => {
    vi.advanceTimersByTime(60)
    vi.setSystemTime(Date.now() - 3_600_000)
  }
  expect([core.run(slow, slow, slow), core.endedBlocks]).toEqual([2, [2]])
})

test('a handler that writes many large rows sends them on in pieces, and still reads them', () => {
  const core = fakeCore({ id: 'uint16', text: 'string' }, ['id'], 1 << 20)
  const text = 'x'.repeat(100_000)
  const [first, mostKept] = core.handle((table) => {
    let most = 0
    for (let id = 0; id < 1200; id++) {
      table.set({ id, text: '' })
      table.update(id, { text })
      most = Math.max(most, core.handlers.cache.tables[0].bytes + core.handlers.unsentRows * text.length)
    }
    return [table.get(0), most]
  })
  expect([first, core.stored.size, core.gets]).toEqual([{ id: 0, text }, 1200, 1])
  expect(mostKept).toBeLessThan(90 << 20)
})
