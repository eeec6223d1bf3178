import { stringify } from '../tagged.js'
import type { Loan, Scope } from './context.js'
import { fault, faultOf, type Job, type Outcome, type TapeHandle } from './core.js'
import { describe, describeThrown } from './describe.js'
import type { Handlers } from './handlers.js'
import { send } from './table.js'
import type { Tape } from './tape.js'

// Before each event, the tape has the handler's number shifted past these flags.
const ENDS_BLOCK = 1
const ENDS_WRITES = 2
const FLAG_BITS = 2

/** A job that waits ends at the next block after this long, so that tabs see progress. */
const SLICE_MS = 100
/** How long a handler may wait for anything but `read`. */
const IDLE_SECONDS = 30

interface Waiting {
  resolve(value: unknown): void
  reject(error: unknown): void
}

/** One job: calls the handler of each delivery in turn. */
export class Run implements Scope {
  private loan: Loan | undefined
  private delivered = 0
  private flags = 0
  private isOver = false
  private readonly started = performance.now()
  private readonly reads = new Map<number, Waiting>()
  private readCount = 0
  private idleSeconds = 0
  private watchdog: ReturnType<typeof setInterval> | undefined

  constructor(
    private readonly handlers: Handlers,
    readonly job: Job,
    private readonly tape: Tape,
    private readonly deliveries: number,
  ) {}

  /** A promise only if some handler returns one. */
  outcome(): Outcome | Promise<Outcome> {
    try {
      const waiting = this.deliver()
      return waiting ? this.wait(waiting) : this.succeed()
    } catch (thrown) {
      return this.fail(thrown)
    }
  }

  /** Goes on until the job is done, or a handler returns a promise. */
  private deliver(): PromiseLike<unknown> | undefined {
    const { tape, handlers } = this
    const { functions, on } = handlers
    while (this.delivered < this.deliveries) {
      const { readCount } = this
      this.flags = tape.next() as number
      const handler = this.flags >> FLAG_BITS
      this.loan = handlers.loanFor(handler)
      this.loan.scope = this
      const result = functions[handler]!.call(on, tape.next(), this.loan.context)
      if (result !== undefined && isThenable(result)) {
        handlers.noteWaiting(handler)
        return result
      }
      if (this.readCount !== readCount) {
        throw fault('HANDLER_FAILED', 'the handler returned before its `read` was answered; make it async and await it')
      }
      this.advance()
    }
    return undefined
  }

  private advance(): void {
    this.endLoan()
    if (this.flags & ENDS_WRITES) this.seal()
    this.delivered++
  }

  private endLoan(): void {
    if (this.loan) this.loan.scope = undefined
    this.loan = undefined
  }

  private seal(): void {
    try {
      send(this.job, this.handlers.tables)
    } catch (thrown) {
      throw faultOf(thrown, 'db')
    }
    this.job.seal(this.delivered + 1)
  }

  private wait(first: PromiseLike<unknown>): Promise<Outcome> {
    return new Promise((resolve) => {
      this.watchdog = setInterval(() => {
        this.idleSeconds = this.reads.size > 0 ? 0 : this.idleSeconds + 1
        if (this.idleSeconds < IDLE_SECONDS) return
        resolve(this.fail(`the handler waited ${IDLE_SECONDS} s for something that is not one of its own reads`))
      }, 1000)
      this.resume(first).then(resolve)
    })
  }

  private async resume(first: PromiseLike<unknown>): Promise<Outcome> {
    try {
      for (let waiting: typeof first | undefined = first; waiting; waiting = this.deliver()) {
        await waiting
        if (this.isOver) return 0
        this.idleSeconds = 0
        const stops = this.flags & ENDS_BLOCK && performance.now() - this.started > SLICE_MS
        if (stops && !this.handlers.holds) this.flags |= ENDS_WRITES
        this.advance()
        if (stops) break
      }
      return this.succeed()
    } catch (thrown) {
      return this.fail(thrown)
    }
  }

  private succeed(): Outcome {
    this.end(true)
    return this.delivered
  }

  private fail(thrown: unknown): Outcome {
    this.end(false)
    return { delivery: this.delivered, message: describeThrown(thrown, this.handlers.origin) }
  }

  /** Does nothing to a run that is over. Unanswered reads stay so: no handler may take this for a revert. */
  abandon(): void {
    this.end(false)
  }

  private end(succeeded: boolean): void {
    if (this.isOver) return
    this.isOver = true
    this.endLoan()
    this.reads.clear()
    clearInterval(this.watchdog)
    this.job.free()
    this.handlers.ended(succeeded)
  }

  async read(call: unknown): Promise<unknown> {
    if (typeof call !== 'object' || call === null) {
      throw fault('HANDLER_FAILED', `read takes { address, abi, functionName, args }, but got ${describe(call)}`)
    }
    const { abi, ...rest } = call as { abi?: unknown }
    const id = this.readCount++
    try {
      this.job.read(id, this.delivered, this.handlers.abis.idOf(this.job, abi), stringify(rest))
      return await new Promise((resolve, reject) => this.reads.set(id, { resolve, reject }))
    } catch (thrown) {
      throw faultOf(thrown, 'read')
    }
  }

  answer(id: number, tape: TapeHandle): void {
    const value = this.handlers.dictionary.open(tape).next()
    this.take(id)?.resolve(value)
  }

  refuse(id: number, error: string): void {
    this.take(id)?.reject(error)
  }

  private take(id: number): Waiting | undefined {
    const waiting = this.reads.get(id)
    this.reads.delete(id)
    return waiting
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null)?.then === 'function'
}
