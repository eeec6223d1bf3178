import { expect, test } from 'vitest'
import { Dictionary } from './dictionary.js'
import { writeTape } from './fake-core.test-support.js'
import { Tape } from './tape.js'

function open(values) {
  const memory = new WebAssembly.Memory({ initial: 1 })
  return { memory, tape: Tape.open(new Dictionary(memory), writeTape(memory, 64, values)) }
}

test('every kind of value comes back as it was written', () => {
  const values = ['\ufeffa', '😀é', '', 'after', null, true, false, 0, 2 ** 28 - 1, 2 ** 28, -1.5, Number.NaN]
  values.push(0n, 2n ** 64n, -(2n ** 255n), 2n ** 256n - 1n, `0x${'ab'.repeat(20)}`, [[], [{ a: 1, b: {} }]])
  expect(open([values]).tape.next()).toStrictEqual(values)
})

test('an absent member is left out, and __proto__ is a plain name', () => {
  const record = open([{ gone: undefined, ['__proto__']: { a: 1 } }]).tape.next()
  expect(Object.entries(record)).toEqual([['__proto__', { a: 1 }]])
  expect(record.a).toBeUndefined()
})

test('a tape can be read on after the memory has grown', () => {
  const { memory, tape } = open([1n, { a: 2n }])
  expect(tape.next()).toBe(1n)
  memory.grow(1)
  expect(tape.next()).toEqual({ a: 2n })
})
