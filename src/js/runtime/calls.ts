// Gives a handler the answers to its contract calls, in a way that does not depend on when they arrive.
//
// A stored answer arrives at once, and a node's answers in any order. If handlers could see that, `Promise.race` would
// pick one winner on a first sync and another on the next. So answers are given one at a time, in the order asked.

/**
 * An answer waits this many promise steps after the last call was asked or answered, so that the handler has got as far
 * as it can. Waiting for a new task would be far slower.
 */
const QUIET_STEPS = 64
/** Stored answers can keep one handler busy for long. After this many milliseconds of them, other tasks get to run. */
const MAX_GIVING_MS = 25

/** `revert` is an `ErrorData` as JSON text. */
export type Answer = { value: unknown } | { revert: string }

/** A call that is open: it has been asked, and its handler has not yet been given the answer. */
interface Call {
  answer?: Answer
  give(answer: Answer): void
  /** It was handed to `Promise.race` or its like, which may settle without it. */
  isCombined: boolean
  /** How many answers had been given when it was asked. */
  answersBefore: number
}

/** Why a handler has finished while some of its calls are open. */
export type LeftoverReason =
  /** Nothing waited for one of them. */
  | 'forgotten'
  /** Another call reverted, which ends a `Promise.all` early. */
  | 'interrupted'
  /** Something else came first, as in a `Promise.race`. */
  | 'overtaken'

/** The calls of one run. Only one handler at a time has any that are open. */
export class Calls {
  /** By id. Ids count up from zero, so the next to be given is `answersGiven`. */
  private readonly open = new Map<number, Call>()
  private answersGiven = 0
  /** `answersGiven` just after the last revert. */
  private answersAtRevert = 0
  private isGiving = false
  /** Promise steps since a call was last asked or answered. */
  private quietSteps = 0
  private onDrained: (() => void) | undefined

  get count(): number {
    return this.open.size
  }

  get nextId(): number {
    return this.answersGiven + this.open.size
  }

  /** Opens the call `nextId`. `interpret` makes a value of its answer, or throws. */
  add(interpret: (answer: Answer) => unknown): Promise<unknown> {
    let call!: Call
    const answered = new Promise<Answer>((give) => {
      call = { give, isCombined: false, answersBefore: this.answersGiven }
    })
    this.open.set(this.nextId, call)
    this.quietSteps = 0
    const result = answered.then(interpret)
    // A handler that has caught one revert has no reason to look at the calls that it sent with it.
    result.catch(() => {})
    return watchForCombining(result, call)
  }

  /** The core has the answer. The handler gets it when its turn comes. */
  arrive(id: number, answer: Answer): void {
    const call = this.open.get(id)
    if (!call) return
    call.answer = answer
    if (!this.isGiving) this.giveInOrder()
  }

  private async giveInOrder(): Promise<void> {
    this.isGiving = true
    let pausesAt = performance.now() + MAX_GIVING_MS
    for (;;) {
      for (this.quietSteps = 0; this.quietSteps < QUIET_STEPS; this.quietSteps++) await undefined
      const call = this.open.get(this.answersGiven)
      if (!call?.answer) break
      if (performance.now() > pausesAt) {
        await new Promise((resume) => setTimeout(resume))
        pausesAt = performance.now() + MAX_GIVING_MS
        continue
      }
      this.open.delete(this.answersGiven++)
      if ('revert' in call.answer) this.answersAtRevert = this.answersGiven
      call.give(call.answer)
    }
    this.isGiving = false
    if (this.open.size === 0) this.onDrained?.()
  }

  leftoverReason(): LeftoverReason {
    const calls = [...this.open.values()]
    // No answer has come since this call was asked, so no answer can be what ended the wait for it.
    const isForgotten = (call: Call) => call.answersBefore === this.answersGiven && !call.isCombined
    if (calls.some(isForgotten)) return 'forgotten'
    const wasAskedBeforeRevert = (call: Call) => call.answersBefore < this.answersAtRevert
    return calls.every(wasAskedBeforeRevert) ? 'interrupted' : 'overtaken'
  }

  /** Ends when every open call has been answered, and so has every call that those answers led to. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.onDrained = resolve
    })
  }

  /** The open calls never settle, so that no handler takes this for a revert. */
  cancel(): void {
    this.open.clear()
  }
}

/**
 * Sets `isCombined` if the promise, or one chained to it, is handed to `Promise.race` or its like. Those call `then`
 * with the engine's own nameless functions, whereas `await` does not call it at all.
 */
function watchForCombining(promise: Promise<unknown>, call: Call): Promise<unknown> {
  const then = (onValue?: () => unknown, onError?: () => unknown) => {
    if (onError?.name === '' && /\{\s*\[native code\]\s*\}$/.test(`${onError}`)) call.isCombined = true
    return watchForCombining(Promise.prototype.then.call(promise, onValue, onError), call)
  }
  return Object.defineProperty(promise, 'then', { value: then })
}
