import { stringify } from '../tagged.js'
import type { Job } from './core.js'

/** Handlers that make up ABIs from chain data must not fill the memory with them. */
const MAX_CHARACTERS = 4 << 20

/** The ABIs that `read` was given, each sent to the core once. */
export class Abis {
  private byObject = new WeakMap<object, number>()
  /** Finds an ABI that is written out in the handler, and so is a new object each time. */
  private readonly byText = new Map<string, number>()
  private characters = 0

  idOf(job: Job, abi: unknown): number {
    const isObject = typeof abi === 'object' && abi !== null
    const known = isObject ? this.byObject.get(abi) : undefined
    if (known !== undefined) return known
    const text = stringify(abi)
    const id = this.byText.get(text) ?? this.add(job, text)
    if (isObject) this.byObject.set(abi, id)
    return id
  }

  private add(job: Job, text: string): number {
    if (this.characters > MAX_CHARACTERS) {
      job.forgetAbis()
      this.byObject = new WeakMap()
      this.byText.clear()
      this.characters = 0
    }
    const id = job.addAbi(text)
    this.byText.set(text, id)
    this.characters += text.length
    return id
  }
}
