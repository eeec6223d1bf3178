import { expect, test } from 'vitest'
import { createRuntime } from './index.js'

const URL = 'https://app.example/processor.js'
const load = (code, params) => createRuntime(new WebAssembly.Memory({ initial: 1 })).load('00', code, URL, params)

test('the definition is tagged JSON, with the keys of `on`', async () => {
  const code = 'export default (params) => ({ start: params.from + 1n, name: "é", on: { a() {} } })'
  const { definition } = await load(code, '{"from":{"$bigint":"1"}}')
  expect(JSON.parse(definition)).toEqual({ start: { $bigint: '2' }, name: 'é', on: ['a'] })
})

test('two loads of one module share none of its variables', async () => {
  const code = 'let loads = 0; export default () => ({ loads: ++loads })'
  for (const _ of [1, 2]) expect(JSON.parse((await load(code, '{}')).definition).loads).toBe(1)
})

test.each([
  ['export default {', 'MODULE_LOAD_FAILED', 'SyntaxError'],
  ['import "viem"', 'MODULE_LOAD_FAILED', 'viem'],
  ['\nthrow new Error("no")', 'MODULE_LOAD_FAILED', `no (at ${URL}:2:7)`],
  ['export const processor = {}', 'INVALID_PROCESSOR', 'no default export'],
  ['export default 1', 'INVALID_PROCESSOR', 'but gave 1'],
  ['export default () => ({})', 'INVALID_OPTIONS', 'needs `params`'],
  ['export default { on: { a: undefined } }', 'INVALID_PROCESSOR', 'on["a"], but has undefined'],
  ['export default { on: { *a() {} } }', 'INVALID_PROCESSOR', 'plain or async function'],
  ['export default { contracts: new Map() }', 'INVALID_PROCESSOR', '"contracts" is a Map'],
])('a bad module is refused with its cause: %s', async (code, errorCode, cause) => {
  const error = await load(code).catch((error) => error)
  expect(error).toMatchObject({ code: errorCode, message: expect.stringContaining(cause) })
  expect(error.message).not.toContain('base64')
})
