import { setImmediate } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { fakeCore } from './fake-core.test-support.js'

const REVERT = 'revert'

/** How the answers reach the runtime. Each takes the functions that give the answers which are due. */
const ARRIVALS = {
  'stored, and so at once': { between: () => undefined, order: (due) => due },
  'from a node, in order': { between: setImmediate, order: (due) => due.slice(0, 1) },
  'from a node, the last first': { between: setImmediate, order: (due) => due.slice(-1) },
}

/** Runs one handler, whose `ask(n)` is a read that gives `n`. Gives the ids that it wrote, or why it failed. */
async function run(handler, { between, order }) {
  const core = fakeCore({ id: 'uint8' })
  const due = new Set()
  let outcome
  const step = async ({ db, read }) => {
    const ask = (value) => {
      const result = read({ address: '0x', abi: [], functionName: 'f' })
      const { answer, reject } = core.calls.at(-1)
      due.add(() => (value === REVERT ? reject({ code: 'READ_REVERTED', message: 'no' }) : answer(value)))
      return result
    }
    return { finished: await handler(ask, (id) => db.row.set({ id })) }
  }
  core.run(step).then((given) => {
    outcome = given
  })
  for (let step = 1; outcome === undefined; step++) {
    for (const give of order([...due])) {
      due.delete(give)
      give()
    }
    // Now and then a task, for a runtime that has paused.
    await (step % 10_000 === 0 ? setImmediate() : between())
  }
  await setImmediate()
  if (core.strays.length > 0) return 'stray'
  return outcome.message ?? [...core.stored.values()].flat()
}

const ignore = () => {}
const NOT_AWAITED = expect.stringContaining('finished before its `read` was answered')

describe.each(Object.entries(ARRIVALS))('with answers %s', (_, arrival) => {
  test.each([
    ['then', (ask, write) => void ask(1).then(write), NOT_AWAITED],
    ['a read that reverts', (ask, write) => void ask(REVERT).then(write), NOT_AWAITED],
    ['forEach', (ask, write) => [1, 2].forEach(async (n) => void write(await ask(n))), NOT_AWAITED],
    [
      'a sum, after a read that is awaited',
      async (ask, write) => {
        let sum = await ask(1)
        ;[2, 3].forEach(async (n) => {
          sum += await ask(n)
        })
        write(sum)
      },
      NOT_AWAITED,
    ],
    [
      'a write behind a read that is awaited',
      async (ask, write) => {
        const first = ask(1)
        ask(2).then(ask).then(write).catch(ignore)
        await first
      },
      'stray',
    ],
    ['a write with no read', (_, write) => void setImmediate(1).then(write).catch(ignore), 'stray'],
  ])('work that is not awaited fails: %s', async (_, handler, expected) => {
    expect(await run(handler, arrival)).toEqual(expected)
  })

  test.each([
    ['all, whose first reverts', (ask, write) => Promise.all([REVERT, 2, REVERT].map(ask)).catch(() => write(9)), [9]],
    [
      'all, whose other parts write',
      (ask, write) => Promise.all([REVERT, 2, 3].map(async (n) => write(await ask(await ask(n))))).catch(ignore),
      [2, 3],
    ],
    ['race', (ask, write) => Promise.race([ask(1), ask(2)]).then(write), [1]],
    ['race with a value at hand', (ask, write) => Promise.race([ask(1).catch(ignore), 5]).then(write), [5]],
    [
      'any, whose loser reads on',
      (ask, write) => Promise.any([ask(REVERT), ask(2), ask(3).then(ask)]).then(write),
      [2],
    ],
    [
      'two awaits in the other order',
      async (ask, write) => {
        const [first, second] = [ask(1), ask(2)]
        write(await second)
        write(await first)
      },
      [2, 1],
    ],
  ])('correct code has one result: %s', async (_, handler, expected) => {
    expect(await run(handler, arrival)).toEqual(expected)
  })
})

test('a handler that works long on stored answers lets other tasks run', async () => {
  vi.useFakeTimers({ toFake: ['performance'] })
  onTestFinished(() => vi.useRealTimers())
  const core = fakeCore({ id: 'uint8' })
  const order = []
  const outcome = core.run(async ({ read }) => {
    for (const answer of [1, 2, 3].map(() => read({ address: '0x', abi: [], functionName: 'f' }))) {
      order.push(await answer)
      vi.advanceTimersByTime(20)
    }
  })
  for (const [index, { answer }] of core.calls.entries()) answer(index)
  setTimeout(() => order.push('other task'))
  expect([await outcome, order]).toEqual([1, [0, 1, 'other task', 2]])
})
