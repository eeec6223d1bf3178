// Turns the events and the stubbed results that a test gives into bytes, with the core's own ABI encoder.

import { encodeCall, encodeEvent } from '#core'
import { encode } from '../client/json.js'
import { failure } from '../error.js'
import type { Contracts } from '../types/index.js'
import type { ChainLog } from './chain.js'
import type { MadeUpLog } from './types.js'

/** Stands in where a contract may be at any address, and as the sender of a transaction. */
const SOME_ADDRESS = `0x${'a'.repeat(40)}`

/** `what` names the input in an error. The core throws its message as a string. */
function encodeInCore(encoder: (json: string) => string, what: string, given: unknown[]): string {
  try {
    return encoder(encode(given, 'INVALID_OPTIONS'))
  } catch (cause) {
    throw typeof cause === 'string' ? failure('INVALID_OPTIONS', `${what}: ${cause}`, { cause }) : cause
  }
}

export interface Call {
  abi: unknown
  functionName: string
  args?: readonly unknown[]
}

export const callData = ({ abi, functionName, args = [] }: Call) =>
  encodeInCore(encodeCall, functionName, [abi, functionName, args])

export const returnData = ({ abi, functionName, args = [] }: Call, result: unknown) =>
  encodeInCore(encodeCall, `reads.${functionName}`, [abi, functionName, args, result])

function checked<Value>(value: Value, form: RegExp, what: string): Value {
  if (typeof value === 'string' && form.test(value)) return value
  throw failure('INVALID_OPTIONS', `${what} is not hex of the right length: ${value}`)
}

const address = (value: unknown, what: string) => checked(value as string, /^0x[\da-f]{40}$/i, what)
const bytes = (value: string, what: string) => checked(value, /^0x([\da-f]{2})*$/i, what)

/** A node that sends malformed logs is asked again and again, so they are refused here. */
export function logOf(contracts: Contracts, given: MadeUpLog): ChainLog {
  const log = 'event' in given ? eventLog(contracts, given) : given
  const { from = SOME_ADDRESS, to = log.address, value = 0n, input = '0x' } = given.transaction ?? {}
  if (!Array.isArray(log.topics) || log.topics.length > 4) {
    throw failure('INVALID_OPTIONS', 'Give { event, args }, or { address, topics, data } with at most four topics.')
  }
  return {
    address: address(log.address, 'address'),
    topics: log.topics.map((topic) => checked(topic, /^0x[\da-f]{64}$/i, 'A topic')),
    data: bytes(log.data, 'data'),
    transaction: {
      from: address(from, 'transaction.from'),
      to: to === null ? to : address(to, 'transaction.to'),
      value: BigInt.asUintN(256, BigInt(value)),
      input: bytes(input, 'transaction.input'),
    },
  }
}

function eventLog(contracts: Contracts, { event, args, address }: { event: string; args: unknown; address?: string }) {
  // The core gives the topics and then the data, with spaces between them.
  const words = encodeInCore(encodeEvent, event, [contracts, event, args ?? []]).split(' ')
  const contract = contracts[event.slice(0, event.lastIndexOf('.'))]!
  const [declared = SOME_ADDRESS] = [contract.address].flat()
  const isFactoryChild = typeof declared !== 'string'
  if (address === undefined && isFactoryChild) {
    throw failure('INVALID_OPTIONS', `${event} comes from a factory's child. Say which, with \`address\`.`)
  }
  return { address: address ?? (declared as string), data: words.at(-1)!, topics: words.slice(0, -1) }
}
