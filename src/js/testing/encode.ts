import { encodeCall, encodeEvent } from '#core'
import { failure } from '../client/error.js'
import { encode } from '../client/json.js'
import type { Contracts } from '../types/index.js'
import type { ChainLog } from './chain.js'
import type { MadeUpLog } from './types.js'

/** Stands in where a contract may be at any address, and as the sender of a transaction. */
const SOME_ADDRESS = `0x${'a'.repeat(40)}`

function byCore(encoder: (json: string) => string, what: string, given: unknown[]): string {
  try {
    return encoder(encode(given, 'INVALID_OPTIONS'))
  } catch (cause) {
    throw typeof cause === 'string' ? failure('INVALID_OPTIONS', `${what}: ${cause}`) : cause
  }
}

export interface Call {
  abi: unknown
  functionName: string
  args?: readonly unknown[]
}

export const callData = ({ abi, functionName, args = [] }: Call) =>
  byCore(encodeCall, functionName, [abi, functionName, args])

export const returnData = ({ abi, functionName, args = [] }: Call, result: unknown) =>
  byCore(encodeCall, `reads.${functionName}`, [abi, functionName, args, result])

function checked<Value>(value: Value, form: RegExp, what: string): Value {
  if (typeof value === 'string' && form.test(value)) return value
  throw failure('INVALID_OPTIONS', `${what} is not hex of the right length: ${value}`)
}

const address = (value: unknown, what: string) => checked(value as string, /^0x[\da-f]{40}$/i, what)
const bytes = (value: string, what: string) => checked(value, /^0x([\da-f]{2})*$/i, what)

/** A node that sends malformed logs is asked again and again, so they are refused here. */
export function logOf(contracts: Contracts, made: MadeUpLog): ChainLog {
  const log = 'event' in made ? eventLog(contracts, made) : made
  const { from = SOME_ADDRESS, to = log.address, value = 0n, input = '0x' } = made.transaction ?? {}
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
  const topics = byCore(encodeEvent, event, [contracts, event, args ?? []]).split(' ')
  const [declared = SOME_ADDRESS] = [contracts[event.slice(0, event.lastIndexOf('.'))]!.address].flat()
  if (address === undefined && typeof declared !== 'string') {
    throw failure('INVALID_OPTIONS', `${event} comes from a factory's child. Say which, with \`address\`.`)
  }
  return { address: address ?? (declared as string), data: topics.pop()!, topics }
}
