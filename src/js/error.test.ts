import { expect, test } from 'vitest'
import { failure, TabfoldError } from './error.js'
import type { ErrorData } from './protocol.js'

const bare: ErrorData = { code: 'HANDLER_FAILED', message: 'It failed.', retryable: false }
const full: Required<ErrorData> = {
  ...bare,
  block: 0,
  transaction: '0xab',
  entity: 'balance',
  endpoint: 'https://*.node.example',
  limit: 100,
  cause: 'boom',
}

test('every value of the data becomes a field, and comes back from toJSON', () => {
  const error = new TabfoldError(full)
  expect(error).toMatchObject(full)
  expect(error.toJSON()).toStrictEqual(full)
})

test('a value that is not set is absent', () => {
  const error = new TabfoldError(bare)
  expect(Object.keys(full).filter((name) => name in error)).toEqual(Object.keys(bare))
  expect(error.toJSON()).toStrictEqual(bare)
})

test('an exception is the standard cause, and text in JSON', () => {
  const cause = new RangeError('too far')
  for (const error of [failure('CLOSED', 'Closed.', { cause }), new TabfoldError(full, { cause })]) {
    expect(Object.getOwnPropertyDescriptor(error, 'cause')).toMatchObject({ value: cause, enumerable: false })
    expect(error.toJSON().cause).toBe('RangeError: too far')
  }
})

test('a cause that cannot be written as text is left out of JSON', () => {
  expect(new TabfoldError(bare, { cause: Object.create(null) }).toJSON()).toStrictEqual(bare)
})
