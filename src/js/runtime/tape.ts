// Reads the values that src/web/processor/tape.rs writes, which also describes the layout.

import { Addresses } from './addresses.js'
import type { TapeHandle } from './core.js'
import { type Members, put, Shape } from './shape.js'

const TAG_BITS = 4
const TAG_MASK = (1 << TAG_BITS) - 1

const ABSENT = 0
const NULL = 1
const BOOL = 2
const SMALL = 3
const FLOAT = 4
const BIGINT = 5
const TEXT = 6
const JSON_TEXT = 7
const ADDRESS = 8
const LIST = 9
const RECORD = 10
const HEX = 11
const HASH_AGAIN = 12

const HEADER_CELLS = 11
const HASH_LENGTH = 66

// A leading U+FEFF is part of a value.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

/** Wasm memory, and the addresses and shapes that the tapes of one processor have in common. */
export class Dictionary {
  readonly addresses = new Addresses()
  readonly shapes: Shape[] = []
  /** Characters decoded so far. A string cut from a tape's text keeps all that text alive. */
  decodedText = 0
  cells = new Uint32Array()
  words = new BigUint64Array()
  floats = new Float64Array()

  constructor(private readonly memory: WebAssembly.Memory) {}

  /** Memory that grows leaves its views empty. */
  refresh(): void {
    if (this.cells.length > 0) return
    const { buffer } = this.memory
    this.cells = new Uint32Array(buffer)
    this.words = new BigUint64Array(buffer)
    this.floats = new Float64Array(buffer)
  }

  /** Every tape must be opened, in the order written: each may add to the dictionary. */
  open(tape: TapeHandle): Tape {
    this.refresh()
    const { cells, addresses, shapes } = this
    const text = this.decode(tape + 1)
    const hex = this.decode(tape + 3)
    addresses.extend(cells[tape + 9]!, this.decode(tape + 5))
    shapes.length = cells[tape + 10]!
    const newShapes = this.decode(tape + 7)
    for (const line of newShapes ? newShapes.trimEnd().split('\n') : []) {
      shapes.push(new Shape(...(JSON.parse(line) as [string[], string[]])))
    }
    this.decodedText += text.length + hex.length
    return new Tape(this, text, hex, tape + HEADER_CELLS, cells[tape]!)
  }

  private decode(at: number): string {
    const length = this.cells[at + 1]!
    return length === 0 ? '' : decoder.decode(new Uint8Array(this.cells.buffer, this.cells[at], length))
  }
}

export class Tape {
  private character = 0
  private digit = 0

  constructor(
    private readonly dictionary: Dictionary,
    private readonly text: string,
    private readonly hex: string,
    private cell: number,
    private word: number,
  ) {}

  /** The next value, made of fresh objects. */
  next(): unknown {
    this.dictionary.refresh()
    return this.value()
  }

  private value(): unknown {
    const { dictionary } = this
    const cell = dictionary.cells[this.cell++]!
    const payload = cell >>> TAG_BITS
    switch (cell & TAG_MASK) {
      case ABSENT:
        return undefined
      case NULL:
        return null
      case BOOL:
        return payload === 1
      case SMALL:
        return payload
      case FLOAT:
        return dictionary.floats[this.word++]
      case BIGINT:
        return this.bigint(payload)
      case TEXT:
        return this.slice(payload)
      case JSON_TEXT:
        return JSON.parse(this.slice(payload))
      case ADDRESS:
        return dictionary.addresses.give(payload)
      case HEX:
        this.digit += payload
        return this.hex.slice(this.digit - payload, this.digit)
      case HASH_AGAIN:
        return this.hex.slice(payload, payload + HASH_LENGTH)
      case LIST:
        return this.list(payload)
      case RECORD: {
        const shape = dictionary.shapes[payload]!
        return shape.isEvent ? this.event(shape) : this.record(shape)
      }
      default:
        throw new Error(`the tape has an unknown cell: ${cell}`)
    }
  }

  private slice(length: number): string {
    const start = this.character
    this.character += length
    return this.text.slice(start, this.character)
  }

  private bigint(payload: number): bigint {
    const { words } = this.dictionary
    let value = words[this.word++]!
    for (let more = payload >> 1; more > 0; more--) value = (value << 64n) | words[this.word++]!
    return payload & 1 ? -value : value
  }

  private list(length: number): unknown[] {
    const items = []
    while (items.length < length) items.push(this.value())
    return items
  }

  private record({ names, isPlain }: Shape): Members {
    const record: Members = {}
    for (let index = 0; index < names.length; index++) {
      const name = names[index]!
      const value = this.value()
      // An engine makes a store fast only while it sees a single name, so the first few have a store each.
      if (value === undefined || !isPlain) put(record, name, value)
      else if (index === 0) record[name] = value
      else if (index === 1) record[name] = value
      else if (index === 2) record[name] = value
      else record[name] = value
    }
    return record
  }

  /** A literal is several times as fast as adding members by name. */
  private event({ names, constants }: Shape): Members {
    this.dictionary.addresses.beginEvent()
    const event = {
      name: constants[0],
      contract: constants[1],
      address: this.value(),
      args: this.value(),
      blockNumber: this.value(),
      blockHash: this.value(),
      transactionHash: this.value(),
      transactionIndex: this.value(),
      logIndex: this.value(),
    }
    for (let index = 9; index < names.length; index++) put(event, names[index]!, this.value())
    return event
  }
}
