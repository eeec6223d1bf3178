import type { Job } from './core.js'
import { intern } from './shape.js'

const ADDRESS_LENGTH = 42
const MOST_RECENT = 8

/**
 * The addresses that the core has numbered. Cached rows hold those numbers. Handlers mostly write the addresses that
 * they were just given, so these are recognised, and then need neither a check nor a lookup.
 */
export class Addresses {
  /** The one under way, which numbers any other address. */
  job: Job | undefined
  private readonly texts: string[] = []
  /** Those that have been asked about. */
  private readonly numbers = new Map<string, number>()
  private readonly recent = new Int32Array(MOST_RECENT)
  private recentCount = 0

  /** Keeps the first `known`, and adds those that stand in a row in `text`. */
  extend(known: number, text: string): void {
    if (known < this.texts.length) {
      this.texts.length = known
      this.numbers.clear()
    }
    for (let at = 0; at < text.length; at += ADDRESS_LENGTH)
      this.texts.push(intern(text.slice(at, at + ADDRESS_LENGTH)))
  }

  beginEvent(): void {
    this.recentCount = 0
  }

  /** An address on its way to a handler. */
  give(number: number): string {
    if (this.recentCount < MOST_RECENT) this.recent[this.recentCount++] = number
    return this.texts[number]!
  }

  /** `undefined` for any text that has not been given just now, or asked about before. */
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
    const number = this.job!.address(address)
    this.texts[number] ??= intern(address)
    this.numbers.set(this.texts[number], number)
    return number
  }
}
