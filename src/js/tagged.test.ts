import { expect, test } from 'vitest'
import { encode } from './client/json.js'
import { definitionToCore, fromCore, toCore } from './runtime/convert.js'
import { parse } from './tagged.js'

const fromTab = (value: unknown) => JSON.parse(encode(value, 'INVALID_OPTIONS'))
const HALF = '😀'.slice(0, 1)

test('a tab, a definition and a handler give the core the same tagged JSON', () => {
  const value = {
    a: [2n ** 200n, undefined, Number.NaN, null, '😀'],
    $bigint: 1,
    $$json: true,
    ['__proto__']: { b: 1 },
  }
  const items = `{"$bigint":"${2n ** 200n}"},{"$undefined":true},{"$number":"NaN"},null,"😀"`
  for (const convert of [fromTab, definitionToCore, toCore]) {
    expect(JSON.stringify(convert(value))).toBe(`{"a":[${items}],"$$bigint":1,"$$$json":true,"__proto__":{"b":1}}`)
  }
})

test.each([
  ['a tab', fromTab],
  ['a definition', definitionToCore],
])('half of a surrogate pair from %s is refused, in a value and in a name', (_, convert) => {
  expect(() => convert({ name: `a${HALF}` })).toThrow(/name.* has half of a surrogate pair/)
  expect(() => convert({ [HALF]: 1 })).toThrow('has half of a surrogate pair')
})

test("a handler's text is made well-formed first, as it is in the rows that it queries", () => {
  expect(toCore({ where: { name: `a${HALF}` } })).toEqual({ where: { name: 'a\ufffd' } })
})

test('a value that contains itself is refused', () => {
  const cycle: unknown[] = []
  cycle.push(cycle)
  for (const convert of [fromTab, definitionToCore, toCore]) expect(() => convert(cycle)).toThrow('contains itself')
})

test("a processor's date is its text, and a tab's is refused", () => {
  expect(toCore([new Date(0)])).toEqual(['1970-01-01T00:00:00.000Z'])
  expect(() => fromTab([new Date(0)])).toThrow('is of type Date')
})

test('params from the core are what their JSON text would give', () => {
  const tagged = new Map<string, unknown>([
    ['__proto__', [new Map([['$bigint', '-1']]), 10n ** 18n, 0.5, null]],
    ['$$number', 'text'],
  ])
  const text = '{"__proto__":[{"$bigint":"-1"},1000000000000000000,0.5,null],"$$number":"text"}'
  expect(Object.entries(fromCore(tagged) as object)).toEqual(Object.entries(parse(text) as object))
})
