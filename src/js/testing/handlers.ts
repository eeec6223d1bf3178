import { failure } from '../client/error.js'
import type { Context } from '../runtime/context.js'
import type { Handler } from '../runtime/handlers.js'
import { type Call, callData, returnData } from './encode.js'
import type { Reads } from './types.js'

type Asked = Call & { address: string; blockNumber: number }

const REVERT = { abi: ['function Error(string)'], functionName: 'Error' }

/** Stands between the core and a processor's handlers: it answers their reads, and keeps what they throw. */
export class Observer {
  /** What a handler threw last. The core keeps only its message, and a test wants its stack. */
  thrown: unknown
  /** A mistake in `reads`. It fails the test even where the handler takes it for a revert. */
  mistake: unknown
  /** The newest read of each address and call data. Handlers run one at a time, so it is the one being answered. */
  #asked = new Map<string, Asked>()

  constructor(private readonly reads: Reads) {}

  watch(on: unknown): unknown {
    if (typeof on !== 'object' || on === null) return on
    const isPlain = (handler: unknown) => typeof handler === 'function' && !/Generator/.test(handler.constructor.name)
    const watched = Object.entries(on).map(([key, handler]) => [
      key,
      isPlain(handler) ? this.#wrap(handler, on) : handler,
    ])
    return Object.fromEntries(watched)
  }

  /** Answers an `eth_call`. */
  call = async (to: string, data: string): Promise<string> => {
    const asked = this.#asked.get(to + data)!
    const { address, functionName, args = [], blockNumber } = asked
    const revert = (reason: string) => {
      return { code: 3, message: 'execution reverted', data: callData({ ...REVERT, args: [reason.toWellFormed()] }) }
    }
    if (!Object.hasOwn(this.reads, functionName)) {
      this.mistake = failure('INVALID_OPTIONS', `A handler reads ${functionName}. Give its result in \`reads\`.`)
      throw revert('there is no stub')
    }
    let result: unknown = this.reads[functionName]
    try {
      if (typeof result === 'function') result = await result({ address, args, blockNumber })
    } catch (thrown) {
      throw revert(`${(thrown as Error | undefined)?.message ?? thrown}`)
    }
    try {
      return returnData(asked, result)
    } catch (mistake) {
      this.mistake = mistake
      throw revert('its stub is wrong')
    }
  }

  #wrap(handler: Handler, on: object): Handler {
    const keep = (thrown: unknown) => {
      this.thrown = thrown
      throw thrown
    }
    return (event, { db, read }) => {
      const noting: Context['read'] = (call) => {
        this.#note(call as Asked, (event as { blockNumber: number }).blockNumber)
        return read(call)
      }
      try {
        const result = handler.call(on, event, { db, read: noting })
        return result instanceof Promise ? result.catch(keep) : result
      } catch (thrown) {
        return keep(thrown)
      }
    }
  }

  #note(call: Asked, blockNumber: number): void {
    try {
      const address = call.address.toLowerCase()
      this.#asked.set(address + callData(call), { ...call, address, blockNumber })
    } catch {
      // The core refuses such a call in its own words.
    }
  }
}
