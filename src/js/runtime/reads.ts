// Gives a handler the answers to its reads, in a way that does not depend on when they arrive.
//
// A stored answer arrives at once, and a node's answers in any order. If handlers could see that, `Promise.race` would
// pick one winner on a first sync and another on the next. So answers are given one at a time, in the order asked.

/**
 * An answer waits this many promise steps after the last read was asked or answered, so that the handler has got as far
 * as it can. Waiting for a new task would be far slower.
 */
const SETTLING_STEPS = 64
/** Stored answers can keep one handler busy for long. After this many milliseconds of them, other tasks get to run. */
const GIVING_MS = 25

export type Answer = { value: unknown } | { revert: string }

interface Read {
  answer?: Answer
  give(answer: Answer): void
  /** It was handed to `Promise.race` or its like, which may settle without it. */
  isCombined: boolean
  /** How many answers had been given when it was asked. */
  answersBefore: number
}

/** Why a handler has finished while some of its reads are open. */
export type Leftovers =
  /** Nothing waited for one of them. */
  | 'forgotten'
  /** Another read reverted, which ends a `Promise.all` early. */
  | 'interrupted'
  /** Something else came first, as in a `Promise.race`. */
  | 'overtaken'

/** The reads of one run. Only one handler at a time has any that are open. */
export class Reads {
  /** By id. Ids count up from zero, so the next to be given is `answersGiven`. */
  private readonly open = new Map<number, Read>()
  private answersGiven = 0
  /** `answersGiven` just after the last revert. */
  private answersAtRevert = 0
  private isGiving = false
  private quietSteps = 0
  private onDrained: (() => void) | undefined

  get count(): number {
    return this.open.size
  }

  get nextId(): number {
    return this.answersGiven + this.open.size
  }

  /** Opens the read `nextId`. `interpret` makes a value of its answer, or throws. */
  add(interpret: (answer: Answer) => unknown): Promise<unknown> {
    let read!: Read
    const answered = new Promise<Answer>((give) => {
      read = { give, isCombined: false, answersBefore: this.answersGiven }
    })
    this.open.set(this.nextId, read)
    this.quietSteps = 0
    const result = answered.then(interpret)
    // A handler that has caught one revert has no reason to look at the reads that it sent with it.
    result.catch(() => {})
    return watchForCombining(result, read)
  }

  arrive(id: number, answer: Answer): void {
    const read = this.open.get(id)
    if (!read) return
    read.answer = answer
    if (!this.isGiving) this.giveInOrder()
  }

  private async giveInOrder(): Promise<void> {
    this.isGiving = true
    let pausesAt = performance.now() + GIVING_MS
    for (;;) {
      for (this.quietSteps = 0; this.quietSteps < SETTLING_STEPS; this.quietSteps++) await undefined
      const read = this.open.get(this.answersGiven)
      if (!read?.answer) break
      if (performance.now() > pausesAt) {
        await new Promise((resume) => setTimeout(resume))
        pausesAt = performance.now() + GIVING_MS
        continue
      }
      this.open.delete(this.answersGiven++)
      if ('revert' in read.answer) this.answersAtRevert = this.answersGiven
      read.give(read.answer)
    }
    this.isGiving = false
    if (this.open.size === 0) this.onDrained?.()
  }

  leftovers(): Leftovers {
    const reads = [...this.open.values()]
    if (reads.some((read) => read.answersBefore === this.answersGiven && !read.isCombined)) return 'forgotten'
    return reads.every((read) => read.answersBefore < this.answersAtRevert) ? 'interrupted' : 'overtaken'
  }

  /** Ends when every open read has been answered, and so has every read that those answers led to. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.onDrained = resolve
    })
  }

  /** The open reads never settle, so that no handler takes this for a revert. */
  cancel(): void {
    this.open.clear()
  }
}

/** `Promise.race` and its like call `then` with the engine's own nameless functions. `await` does not call it at all. */
function watchForCombining(promise: Promise<unknown>, read: Read): Promise<unknown> {
  const then = (onValue?: () => unknown, onError?: () => unknown) => {
    if (onError?.name === '' && /\{\s*\[native code\]\s*\}$/.test(`${onError}`)) read.isCombined = true
    return watchForCombining(Promise.prototype.then.call(promise, onValue, onError), read)
  }
  return Object.defineProperty(promise, 'then', { value: then })
}
