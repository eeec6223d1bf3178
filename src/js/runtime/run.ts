import { stringify } from '../tagged.js'
import type { Loan, Scope } from './context.js'
import { fault, faultOf, type Job, type Outcome, type TapeHandle } from './core.js'
import { describe, describeThrown } from './describe.js'
import type { Handlers } from './handlers.js'
import { Reads } from './reads.js'
import { send } from './table.js'
import type { Tape } from './tape.js'

// Before each event, the tape has the handler's number shifted past these flags.
const ENDS_BLOCK = 1
const ENDS_WRITES = 2
const FLAG_BITS = 2

/** After this long a run pauses between two handlers, even within a block, so that reads and heartbeats are served. */
const TURN_MS = 12
/** After this long it ends with its current block, so that tabs see progress. */
const RUN_MS = 100
/** How long a handler may wait for anything but `read`. */
const IDLE_SECONDS = 30

const NOT_AWAITED =
  'the handler finished before its `read` was answered; make it async and await it, in a `for` loop or with ' +
  '`Promise.all` rather than `forEach`'

/** `undefined`: the run has paused, and goes on when `proceed` is called again. */
type Progress = Outcome | undefined

/** One job: calls the handler of each delivery in turn. */
export class Run implements Scope {
  private loan: Loan | undefined
  private delivered = 0
  private flags = 0
  /** Set when the run is over. */
  private outcome: Outcome | undefined
  private endsAt = performance.now() + RUN_MS
  private pausesAt = 0
  private lastTick = 0
  private readonly reads = new Reads()
  private idleSeconds = 0
  /** Settles the promise that `proceed` gave, whatever the handler is waiting for. */
  private interrupt: ((outcome: Outcome) => void) | undefined

  constructor(
    private readonly handlers: Handlers,
    readonly job: Job,
    private readonly tape: Tape,
    /** It is lowered to end the run early. */
    private deliveries: number,
  ) {}

  /** Works for one turn. Gives a promise only if some handler returns one. */
  proceed(): Progress | Promise<Progress> {
    if (this.outcome !== undefined) return this.outcome
    this.pausesAt = performance.now() + TURN_MS
    try {
      const waiting = this.deliver()
      return waiting ? this.wait(waiting) : this.progress()
    } catch (thrown) {
      return this.fail(thrown)
    }
  }

  /** Goes on until the job or the turn is over, or a handler returns a promise. */
  private deliver(): PromiseLike<unknown> | undefined {
    const { tape, reads } = this
    const { functions, on, lender } = this.handlers
    while (this.delivered < this.deliveries) {
      this.flags = tape.next() as number
      const handler = this.flags >> FLAG_BITS
      const event = tape.next()
      const loan = lender.loanFor(handler, event)
      this.loan = loan
      loan.scope = this
      const result = functions[handler]!.call(on, event, loan.context)
      if (result !== undefined && isThenable(result)) {
        lender.noteWaiting(handler)
        return result
      }
      if (this.outcome !== undefined) break
      if (reads.count > 0) throw fault('HANDLER_FAILED', NOT_AWAITED)
      if (!this.finishDelivery()) break
    }
    return undefined
  }

  /** Gives whether the turn goes on. */
  private finishDelivery(): boolean {
    this.loan!.scope = undefined
    this.loan = undefined
    const isTurnOver = this.isTurnOver()
    if (isTurnOver && this.flags & ENDS_BLOCK && performance.now() > this.endsAt) {
      this.deliveries = this.delivered + 1
      if (!this.handlers.holds) this.flags |= ENDS_WRITES
    }
    if (this.flags & ENDS_WRITES) this.seal()
    this.delivered++
    return !isTurnOver
  }

  /** Asked after every handler. The system clock is much cheaper to read, and only tells when to look at the other. */
  private isTurnOver(): boolean {
    const tick = Date.now()
    if (tick === this.lastTick) return false
    this.lastTick = tick
    return performance.now() > this.pausesAt
  }

  private seal(): void {
    try {
      send(this.job, this.handlers.cache.tables)
    } catch (thrown) {
      throw faultOf(thrown, 'db')
    }
    this.job.seal(this.delivered + 1)
  }

  spill(): void {
    // So that the large rows of many blocks do not pile up in one run.
    this.endsAt = this.pausesAt = this.lastTick = 0
    try {
      this.handlers.cache.spill(this.job)
    } catch (thrown) {
      const error = faultOf(thrown, 'db')
      this.fail(error)
      throw error
    }
  }

  private wait(first: PromiseLike<unknown>): Promise<Progress> {
    const watchdog = setInterval(() => {
      this.idleSeconds = this.reads.count > 0 ? 0 : this.idleSeconds + 1
      if (this.idleSeconds < IDLE_SECONDS) return
      this.fail(`the handler waited ${IDLE_SECONDS} s for something that is not one of its own reads`)
    }, 1000)
    return new Promise<Progress>((resolve) => {
      this.interrupt = resolve
      this.resume(first).then(resolve)
      if (this.outcome !== undefined) resolve(this.outcome)
    }).finally(() => clearInterval(watchdog))
  }

  private async resume(first: PromiseLike<unknown>): Promise<Progress> {
    try {
      for (let waiting: typeof first | undefined = first; waiting; waiting = this.deliver()) {
        await waiting
        if (this.reads.count > 0) await this.finishLeftovers()
        if (this.outcome !== undefined) break
        this.idleSeconds = 0
        if (!this.finishDelivery()) break
      }
      return this.progress()
    } catch (thrown) {
      return this.fail(thrown)
    }
  }

  /** Answers the reads that a handler has finished without, so that whatever waits for them shows what it does. */
  private async finishLeftovers(): Promise<void> {
    const loan = this.loan!
    const leftovers = this.reads.leftovers()
    if (leftovers === 'forgotten') throw fault('HANDLER_FAILED', NOT_AWAITED)
    // The rest of a `Promise.all` goes on after one part has failed, and its writes count. Nothing else may write now.
    if (leftovers === 'overtaken') loan.scope = undefined
    loan.readScope = this
    await this.reads.drained()
    loan.readScope = undefined
  }

  private progress(): Progress {
    return this.delivered < this.deliveries ? this.outcome : this.end(this.delivered, true)
  }

  private fail(thrown: unknown): Outcome {
    return this.end({ delivery: this.delivered, message: describeThrown(thrown, this.handlers.origin) }, false)
  }

  /** Does nothing to a run that is over. */
  abandon(): void {
    this.end(0, false)
  }

  /** The first outcome stands. */
  private end(outcome: Outcome, succeeded: boolean): Outcome {
    if (this.outcome !== undefined) return this.outcome
    this.outcome = outcome
    if (this.loan) {
      this.loan.scope = this.loan.readScope = undefined
      this.handlers.lender.excuse(this.loan)
    }
    this.reads.cancel()
    this.job.free()
    this.handlers.ended(succeeded)
    this.interrupt?.(outcome)
    return outcome
  }

  read(call: unknown): Promise<unknown> {
    try {
      this.ask(call)
    } catch (thrown) {
      // A mistake is no revert. The run fails here and the promise never settles, so no `catch` can hide it.
      this.fail(faultOf(thrown, 'read'))
      return new Promise(() => {})
    }
    return this.reads.add((answer) => {
      if ('revert' in answer) throw faultOf(answer.revert, 'read')
      return answer.value
    })
  }

  private ask(call: unknown): void {
    if (typeof call !== 'object' || call === null) {
      throw fault('HANDLER_FAILED', `read takes { address, abi, functionName, args }, but got ${describe(call)}`)
    }
    const { abi, ...rest } = call as { abi?: unknown }
    const [abiId, text] = [this.handlers.abis.idOf(this.job, abi), stringify(rest)]
    this.job.read(this.reads.nextId, this.delivered, abiId, text)
  }

  answer(id: number, tape: TapeHandle): void {
    this.reads.arrive(id, { value: this.handlers.dictionary.open(tape).next() })
  }

  refuse(id: number, error: string): void {
    this.reads.arrive(id, { revert: error })
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null)?.then === 'function'
}
