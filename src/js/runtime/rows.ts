import type { Key, Values } from './entity.js'
import { isSame } from './field.js'

const FIRST_CAPACITY = 16

/**
 * Rows by key, each in a numbered slot. A sync touches them at random between megabytes of logs, so its time goes by how
 * many places in memory a row takes up. Here that is two, where a Map of objects has six.
 */
export class Rows {
  /** The values of each slot in turn. A slot keeps its key, whether or not there is such a row. */
  readonly values: Values = []
  /** By slot, for the owner's use. */
  marks = new Uint8Array(FIRST_CAPACITY)
  size = 0
  /** Pairs of a hash and its slot plus one, at most half of them in use. */
  private buckets = new Int32Array(4 * FIRST_CAPACITY)
  /** In place of buckets, where the key is an address: by its number, the slot plus one. */
  private numbered: Int32Array | undefined
  private readonly firstKey: number

  constructor(
    private readonly width: number,
    private readonly keyFields: number[],
    isByAddress: boolean,
  ) {
    this.numbered = isByAddress ? new Int32Array(0) : undefined
    this.firstKey = keyFields[0]!
  }

  /** The key's slot, or -1. */
  find(key: Key, hash: number): number {
    const { buckets, numbered } = this
    if (numbered) return (key as number) < numbered.length ? numbered[key as number]! - 1 : -1
    const mask = buckets.length - 2
    for (let at = hash & mask; buckets[at + 1] !== 0; at = (at + 2) & mask) {
      if (buckets[at] === hash && this.has(buckets[at + 1]! - 1, key)) return buckets[at + 1]! - 1
    }
    return -1
  }

  /** Gives a slot to a key that has none. */
  add(key: Key, hash: number): number {
    if (this.size === this.marks.length) this.grow()
    const { values, width, keyFields } = this
    const start = values.length
    for (let field = 0; field < width; field++) values.push(undefined)
    if (keyFields.length === 1) values[start + this.firstKey] = key as Values[number]
    else for (const field of keyFields) values[start + field] = (key as Values)[field]
    if (this.numbered) this.number(key as number, ++this.size)
    else this.place(hash, ++this.size)
    return this.size - 1
  }

  private number(key: number, entry: number): void {
    const earlier = this.numbered!
    if (key >= earlier.length) {
      this.numbered = new Int32Array(2 * key + FIRST_CAPACITY)
      this.numbered.set(earlier)
    }
    this.numbered![key] = entry
  }

  private has(slot: number, key: Key): boolean {
    const { values, keyFields } = this
    const start = slot * this.width
    if (keyFields.length === 1) return isSame(values[start + this.firstKey], key as Values[number])
    for (const field of keyFields) if (!isSame(values[start + field], (key as Values)[field])) return false
    return true
  }

  private place(hash: number, entry: number): void {
    const { buckets } = this
    const mask = buckets.length - 2
    let at = hash & mask
    while (buckets[at + 1] !== 0) at = (at + 2) & mask
    buckets[at] = hash
    buckets[at + 1] = entry
  }

  private grow(): void {
    const { buckets, marks } = this
    this.marks = new Uint8Array(2 * marks.length)
    this.marks.set(marks)
    if (this.numbered) return
    this.buckets = new Int32Array(2 * buckets.length)
    for (let at = 0; at < buckets.length; at += 2) if (buckets[at + 1] !== 0) this.place(buckets[at]!, buckets[at + 1]!)
  }
}
