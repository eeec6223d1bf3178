// The ABIs of contract calls.

import { toCore } from './convert.js'
import type { Job } from './core.js'

/** Past this much JSON all are dropped, so that ABIs made up from chain data cannot fill the memory. */
const MAX_CHARACTERS = 4 << 20

/** The ABIs that `read` was given, each sent to the core once. */
export class Abis {
  private byObject = new WeakMap<object, number>()
  /** Finds an ABI that is written out in the handler, and so is a new object each time. */
  private readonly byText = new Map<string, number>()
  private characters = 0

  /** The number by which the core knows the ABI. */
  idOf(job: Job, abi: unknown): number {
    const isObject = typeof abi === 'object' && abi !== null
    const known = isObject ? this.byObject.get(abi) : undefined
    if (known !== undefined) return known
    const tagged = toCore(abi)
    const text = JSON.stringify(tagged)
    const id = this.byText.get(text) ?? this.add(job, tagged, text)
    if (isObject) this.byObject.set(abi, id)
    return id
  }

  private add(job: Job, tagged: unknown, text: string): number {
    if (this.characters > MAX_CHARACTERS) {
      job.clearAbis()
      this.byObject = new WeakMap()
      this.byText.clear()
      this.characters = 0
    }
    const id = job.addAbi(tagged)
    this.byText.set(text, id)
    this.characters += text.length
    return id
  }
}
