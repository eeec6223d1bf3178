// What the tapes of one generation have in common. src/web/processor/dictionary.rs is the other side.

import { Addresses } from './addresses.js'
import type { Shape } from './shape.js'

// A leading U+FEFF is part of a value.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

/** The addresses and shapes that the core has numbered, and views of the wasm memory in which tapes lie. */
export class Dictionary {
  readonly addresses = new Addresses()
  readonly shapes: Shape[] = []
  /** Characters decoded so far. A string cut from a tape's text keeps all that text alive. */
  decodedText = 0
  cells = new Uint32Array()
  words = new BigUint64Array()
  floats = new Float64Array()

  constructor(private readonly memory: WebAssembly.Memory) {}

  /** When wasm memory grows, the views of it become empty, and have to be made again. */
  refreshViews(): void {
    if (this.cells.length > 0) return
    const { buffer } = this.memory
    this.cells = new Uint32Array(buffer)
    this.words = new BigUint64Array(buffer)
    this.floats = new Float64Array(buffer)
  }

  /** The UTF-8 at an offset in wasm memory. */
  decode(start: number, length: number): string {
    return length === 0 ? '' : decoder.decode(new Uint8Array(this.cells.buffer, start, length))
  }
}
