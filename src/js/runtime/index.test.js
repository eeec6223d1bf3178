import { expect, test } from 'vitest'
import { createRuntime } from './index.js'

const URL = 'https://app.example/processor.js'
const load = (code, params) => createRuntime(new WebAssembly.Memory({ initial: 1 })).load('00', code, URL, params)

test('the definition is tagged JSON, with the keys of `on`', async () => {
  const code = 'export default (params) => ({ start: params.from + 1n, name: "é", on: { a() {} } })'
  const { definition } = await load(code, new Map([['from', new Map([['$bigint', '1']])]]))
  expect(definition).toEqual({ start: { $bigint: '2' }, name: 'é', on: ['a'] })
})

test('a module is imported again only for other params than those of its users', async () => {
  const code = 'let loads = 0; export default () => ({ loads: ++loads })'
  const runtime = createRuntime(new WebAssembly.Memory({ initial: 1 }))
  const use = async (account) => {
    const { definition, release } = await runtime.load('00', code, URL, new Map([['account', account]]))
    return { loads: definition.loads, release }
  }
  const users = [await use('a'), await use('a'), await use('b')]
  expect(users.map(({ loads }) => loads)).toEqual([1, 2, 1])
  users[0].release()
  expect((await use('c')).loads).toBe(1)
  users[1].release()
  expect((await use('d')).loads).toBe(3)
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
