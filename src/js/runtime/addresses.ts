import { hashOfText } from './hash.js'
import { intern } from './shape.js'

const ADDRESS_LENGTH = 42
const MOST_RECENT = 8

/**
 * The addresses that the core has given, by their numbers there. Handlers mostly write those of the event in hand, so
 * these are recognised, and then need neither a check nor a pass over their characters.
 */
export class Addresses {
  private readonly texts: string[] = []
  private readonly hashes: number[] = []
  private readonly recent = new Int32Array(MOST_RECENT)
  private recentCount = 0

  /** Keeps the first `known`, and adds those that stand in a row in `text`. */
  extend(known: number, text: string): void {
    const { texts, hashes } = this
    if (known < texts.length) texts.length = hashes.length = known
    for (let at = 0; at < text.length; at += ADDRESS_LENGTH) {
      const address = intern(text.slice(at, at + ADDRESS_LENGTH))
      texts.push(address)
      // Engines keep no wider integer without a box.
      hashes.push(hashOfText(address) >> 1)
    }
  }

  beginEvent(): void {
    this.recentCount = 0
  }

  take(number: number): string {
    if (this.recentCount < MOST_RECENT) this.recent[this.recentCount++] = number
    return this.texts[number]!
  }

  /** The number of an address of the event in hand, or -1. */
  recognise(text: string): number {
    for (let index = this.recentCount - 1; index >= 0; index--) {
      const number = this.recent[index]!
      if (this.texts[number] === text) return number
    }
    return -1
  }

  hashOf(address: string): number {
    const number = this.recognise(address)
    return number < 0 ? hashOfText(address) >> 1 : this.hashes[number]!
  }
}
