// The hash table of the row cache.

import { isSame, type Stored } from './field.js'

/** A row: a value for each field, or `undefined` where it is absent. */
export type Values = (Stored | undefined)[]

/** The value of a key's one field, or else a row of which only the key's fields count. */
export type Key = Stored | Values

const FIRST_CAPACITY = 16

/**
 * Rows by key, each in a byAddress slot. A sync touches them at random between megabytes of logs, so its time depends
 * on how many places in memory a lookup visits. Here that is two, where a Map of objects has six.
 */
export class Rows {
  /** The values of each slot in turn. A slot keeps its key, whether or not there is such a row. */
  readonly values: Values = []
  /** A byte for each slot, for the owner's use. */
  flags = new Uint8Array(FIRST_CAPACITY)
  size = 0
  /** Open addressing, at most half full. A bucket is a hash and an entry: the slot plus one, so that 0 means empty. */
  private buckets = new Int32Array(4 * FIRST_CAPACITY)
  /** Where the key is an address, its number is an index into these entries, and there are no buckets. */
  private byAddress: Int32Array | undefined
  private readonly firstKey: number

  constructor(
    private readonly width: number,
    private readonly keyFields: number[],
    isByAddress: boolean,
  ) {
    this.byAddress = isByAddress ? new Int32Array(0) : undefined
    this.firstKey = keyFields[0]!
  }

  /** The key's slot, or -1. */
  find(key: Key, hash: number): number {
    const { buckets, byAddress } = this
    if (byAddress) return (key as number) < byAddress.length ? byAddress[key as number]! - 1 : -1
    const mask = buckets.length - 2
    for (let at = hash & mask; buckets[at + 1] !== 0; at = (at + 2) & mask) {
      if (buckets[at] === hash && this.hasKey(buckets[at + 1]! - 1, key)) return buckets[at + 1]! - 1
    }
    return -1
  }

  /** Gives a slot to a key that has none. */
  add(key: Key, hash: number): number {
    if (this.size === this.flags.length) this.grow()
    const { values, width, keyFields } = this
    const start = values.length
    for (let field = 0; field < width; field++) values.push(undefined)
    if (keyFields.length === 1) values[start + this.firstKey] = key as Values[number]
    else for (const field of keyFields) values[start + field] = (key as Values)[field]
    const slot = this.size++
    if (this.byAddress) this.placeByAddress(key as number, slot + 1)
    else this.placeByHash(hash, slot + 1)
    return slot
  }

  private placeByAddress(key: number, entry: number): void {
    const earlier = this.byAddress!
    if (key >= earlier.length) {
      this.byAddress = new Int32Array(2 * key + FIRST_CAPACITY)
      this.byAddress.set(earlier)
    }
    this.byAddress![key] = entry
  }

  private hasKey(slot: number, key: Key): boolean {
    const { values, keyFields } = this
    const start = slot * this.width
    if (keyFields.length === 1) return isSame(values[start + this.firstKey], key as Values[number])
    for (const field of keyFields) if (!isSame(values[start + field], (key as Values)[field])) return false
    return true
  }

  private placeByHash(hash: number, entry: number): void {
    const { buckets } = this
    const mask = buckets.length - 2
    let at = hash & mask
    while (buckets[at + 1] !== 0) at = (at + 2) & mask
    buckets[at] = hash
    buckets[at + 1] = entry
  }

  private grow(): void {
    const { buckets, flags } = this
    this.flags = new Uint8Array(2 * flags.length)
    this.flags.set(flags)
    if (this.byAddress) return
    this.buckets = new Int32Array(2 * buckets.length)
    for (let at = 0; at < buckets.length; at += 2) {
      if (buckets[at + 1] !== 0) this.placeByHash(buckets[at]!, buckets[at + 1]!)
    }
  }
}
