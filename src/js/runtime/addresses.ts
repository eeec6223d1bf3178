// Converts between addresses and the numbers by which they cross to and from the core.

import { SCALAR_TYPES } from './constants.js'
import type { Job } from './core.js'
import { intern } from './shape.js'

const ADDRESS_LENGTH = SCALAR_TYPES.address.length
/** How many of one event's addresses are compared one by one, before a lookup is the faster way. */
const MAX_RECENT = 8

/**
 * The addresses that the core has numbered. Cached rows hold those numbers. Handlers mostly write the addresses that
 * they were just given, so these are recognised, and then need neither a check nor a lookup.
 */
export class Addresses {
  /** The job under way. It is asked for the number of an address that is not known here. */
  job: Job | undefined
  private readonly texts: string[] = []
  /** Only the addresses that `numberOf` has been asked for. */
  private readonly numbers = new Map<string, number>()
  /** The numbers of the addresses that the running handler has been given. */
  private readonly recent = new Int32Array(MAX_RECENT)
  private recentCount = 0

  /** Keeps the first `known` addresses, and adds those in `text`, which has nothing between them. */
  extend(known: number, text: string): void {
    if (known < this.texts.length) {
      this.texts.length = known
      this.numbers.clear()
    }
    for (let at = 0; at < text.length; at += ADDRESS_LENGTH) {
      this.texts.push(intern(text.slice(at, at + ADDRESS_LENGTH)))
    }
  }

  beginEvent(): void {
    this.recentCount = 0
  }

  /** The text of an address for a handler. It is remembered as recent, for `recognise`. */
  textOf(number: number): string {
    if (this.recentCount < MAX_RECENT) this.recent[this.recentCount++] = number
    return this.texts[number]!
  }

  /** The number of an address that is recent, or that `numberOf` has seen. Any other text is yet to be checked. */
  recognise(text: string): number | undefined {
    for (let index = this.recentCount - 1; index >= 0; index--) {
      const number = this.recent[index]!
      if (this.texts[number] === text) return number
    }
    return this.numbers.get(text)
  }

  /** `address` is valid, and in lower case. */
  numberOf(address: string): number {
    const known = this.numbers.get(address)
    if (known !== undefined) return known
    const number = this.job!.numberOf(address)
    this.texts[number] ??= intern(address)
    this.numbers.set(this.texts[number], number)
    return number
  }
}
