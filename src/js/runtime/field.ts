/// <reference lib="es2024.string" />

import type { Addresses } from './addresses.js'
import { describe } from './describe.js'
import { hashOfBigint, hashOfHex, hashOfNumber, hashOfText, mix, SEED } from './hash.js'
import { jsonText } from './json.js'

/** A value in one form, whatever form it came in. An address is its number, and JSON is text, so that it shares nothing. */
export type Stored = string | number | bigint | boolean | Stored[]

type Kind = 'address' | 'hex' | 'bool' | 'string' | 'float64' | 'json' | 'number' | 'bigint'

const NUMBER_BITS = 48

/** Checks and converts the values of one field of an entity. */
export class Field {
  readonly kind: Kind
  readonly isList: boolean
  readonly isOptional: boolean
  /** Its values have no fixed size. */
  readonly isUnbounded: boolean
  /** Its values may be cut from the text of a tape. */
  readonly holdsText: boolean
  /** Characters of fixed-size hex, or 0. */
  private readonly length: number = 0
  private readonly min: bigint = 0n
  private readonly max: bigint = 0n
  private readonly minNumber: number = 0
  private readonly maxNumber: number = 0
  /** The last hex that passed. A key is checked and hashed for a `get`, and again for the `set` after it. */
  private lastHex: string | undefined
  private lastHash = 0

  /** The core has checked `type`. */
  constructor(
    readonly name: string,
    readonly type: string,
    private readonly addresses: Addresses,
  ) {
    const [, base, size] = type.match(/^([a-z]+)(\d*)/)!
    this.isList = type.includes('[]')
    this.isOptional = type.endsWith('?')
    if (base === 'int' || base === 'uint') {
      const bits = Number(size || 256)
      const bound = 1n << BigInt(base === 'int' ? bits - 1 : bits)
      this.kind = bits > NUMBER_BITS ? 'bigint' : 'number'
      this.min = base === 'int' ? -bound : 0n
      this.max = bound - 1n
      this.minNumber = Number(this.min)
      this.maxNumber = Number(this.max)
    } else if (base === 'address' || base === 'bytes') {
      this.kind = base === 'address' ? base : 'hex'
      this.length = base === 'address' ? 42 : size ? 2 + 2 * Number(size) : 0
    } else {
      this.kind = base === 'float' ? 'float64' : (base as Kind)
    }
    const isText = base === 'string' || base === 'json'
    this.isUnbounded = this.isList || isText || (base === 'bytes' && !size)
    this.holdsText = this.isUnbounded || base === 'bytes'
  }

  /** `undefined` if the field cannot hold `value`. */
  store(value: unknown): Stored | undefined {
    if (!this.isList) return this.storeScalar(value)
    if (!Array.isArray(value)) return undefined
    const items: Stored[] = []
    for (let index = 0; index < value.length; index++) {
      const item = this.storeScalar(value[index])
      if (item === undefined) return undefined
      items.push(item)
    }
    return items
  }

  private storeScalar(value: unknown): Stored | undefined {
    switch (this.kind) {
      case 'bigint': {
        const integer = typeof value === 'bigint' ? value : Number.isSafeInteger(value) && BigInt(value as number)
        return integer !== false && integer >= this.min && integer <= this.max ? integer : undefined
      }
      case 'number': {
        const integer = (typeof value === 'bigint' ? Number(value) : value) as number
        // Adding zero turns -0 into 0.
        return Number.isInteger(integer) && integer >= this.minNumber && integer <= this.maxNumber
          ? integer + 0
          : undefined
      }
      case 'address':
        return typeof value === 'string' ? (this.addresses.recognise(value) ?? this.storeAddress(value)) : undefined
      case 'hex':
        return this.storeHex(value)
      case 'bool':
        return typeof value === 'boolean' ? value : undefined
      case 'string':
        return typeof value === 'string' ? value.toWellFormed() : undefined
      case 'float64':
        return typeof value === 'number' ? value + 0 : undefined
      case 'json': {
        const text = jsonText(value)
        return typeof text === 'string' ? text : undefined
      }
    }
  }

  private storeAddress(value: string): number | undefined {
    const address = this.storeHex(value)
    return address === undefined ? undefined : this.addresses.numberOf(address)
  }

  private storeHex(value: unknown): string | undefined {
    if (typeof value !== 'string' || (this.length && value.length !== this.length)) return undefined
    return this.takeHex(value) ?? this.takeHex(value.toLowerCase())
  }

  private takeHex(text: string): string | undefined {
    const hash = text === this.lastHex ? this.lastHash : hashOfHex(text)
    if (hash === undefined) return undefined
    this.lastHex = text
    this.lastHash = hash
    return text
  }

  /** Equal for values that `isSame` takes as equal. */
  hashOf(stored: Stored): number {
    if (typeof stored === 'number') return hashOfNumber(stored)
    if (stored === this.lastHex) return this.lastHash
    if (typeof stored === 'string') return this.kind === 'hex' ? hashOfHex(stored)! : hashOfText(stored)
    if (typeof stored === 'bigint') return hashOfBigint(stored)
    if (typeof stored !== 'object') return +stored
    return stored.reduce<number>((hash, item) => mix(hash, this.hashOf(item)), SEED)
  }

  /** A value for a handler, sharing nothing with `stored`. */
  load(stored: Stored): unknown {
    if (this.kind === 'address') {
      const { addresses } = this
      return this.isList
        ? (stored as number[]).map((number) => addresses.give(number))
        : addresses.give(stored as number)
    }
    if (this.kind === 'json') return JSON.parse(this.isList ? `[${stored}]` : (stored as string))
    return this.isList ? (stored as Stored[]).slice() : stored
  }

  /** A value that the field cannot hold, for an error message. For JSON, the part of it that is at fault. */
  describe(value: unknown): string {
    const text = this.kind === 'json' && !(value instanceof Promise) ? jsonText(value) : undefined
    return typeof text === 'object' ? `${text}` : describe(value)
  }

  /** What the field takes, for an error message. */
  expects(): string {
    const integer = `an integer from ${this.min} to ${this.max}`
    const hex = this.length ? `0x and ${this.length - 2} hex digits` : '0x and an even number of hex digits'
    const scalar = {
      bigint: `${integer}, as a bigint or a safe integer`,
      number: integer,
      address: hex,
      hex,
      bool: 'true or false',
      string: 'a string',
      float64: 'a number',
      json: 'plain JSON: null, booleans, finite numbers, strings, and arrays and plain objects of those',
    }[this.kind]
    return this.isList ? `an array, each item ${scalar}` : scalar
  }
}

export function isSame(left: Stored | undefined, right: Stored | undefined): boolean {
  if (left === right) return true
  if (typeof left !== 'object' || typeof right !== 'object') return Object.is(left, right)
  return left.length === right.length && left.every((item, index) => isSame(item, right[index]))
}

/** Never more than the bytes that the core needs for it. */
export function leastBytes(field: Field, stored: Stored | undefined): number {
  if (typeof stored === 'string') return field.kind === 'hex' ? stored.length / 2 - 1 : stored.length
  if (typeof stored !== 'object') return 1
  return stored.reduce<number>((sum, item) => sum + leastBytes(field, item), 0)
}
