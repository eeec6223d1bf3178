// Reports how a run of `tabfold seed` is going, and decides when it has failed.

import { TabfoldError } from '../error.js'
import type { ErrorData, Status } from '../protocol.js'
import type { SeedFolder } from './seed-folder.js'

/** How long an endpoint that has worked may fail before the command gives up. */
const MAX_STALL_MS = 120_000
/** On a terminal each report replaces the last. Elsewhere each is a new line of a log, so they are fewer. */
const TERMINAL_INTERVAL_MS = 100
const LOG_INTERVAL_MS = 5000
const ERASE_LINE = '\r\x1b[K'

const withAdvice = (error: ErrorData, advice: string) => new TabfoldError({ ...error, message: error.message + advice })

export function summary(folder: SeedFolder): string {
  const [logs, bytes] = [folder.total('logs'), folder.total('bytes')]
  return `${logs.toLocaleString('en-US')} logs, ${(bytes / 1e6).toFixed(1)} MB`
}

/** Writes to standard error. */
export class Progress {
  #shownAt = Number.NEGATIVE_INFINITY
  #movedAt = performance.now()
  #indexed: number | null = null
  #warning: string | undefined

  constructor(private readonly folder: SeedFolder) {}

  /** Throws if the run cannot go on. */
  check({ phase, error, head, indexed }: Status): void {
    if (indexed !== this.#indexed) {
      this.#indexed = indexed
      this.#movedAt = performance.now()
    }
    if (!error) return
    if (error.code === 'SEED_FAILED') {
      throw withAdvice(error, '\nNothing was added to it. To start afresh, give --out an empty folder.')
    }
    // An endpoint that has never given a head most likely has a wrong URL or key, so waiting would not help.
    const hasNeverWorked = head === null && error.code !== 'RPC_RATE_LIMITED'
    const hasStalledTooLong = performance.now() - this.#movedAt > MAX_STALL_MS
    if (phase === 'halted' || hasNeverWorked || hasStalledTooLong) {
      throw withAdvice(error, this.folder.manifest ? '\nRun the command again to go on from here.' : '')
    }
    if (error.message !== this.#warning) this.#print(`Trying again: ${error.message}`, '\n')
    this.#warning = error.message
  }

  show({ progress, indexed, head }: Status): void {
    const { isTTY } = process.stderr
    const isDue = performance.now() - this.#shownAt >= (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)
    if (indexed === null || !isDue) return
    this.#shownAt = performance.now()
    const line = `${Math.floor(progress * 100)}%  block ${indexed} of ${head}  written: ${summary(this.folder)}`
    this.#print(line, isTTY ? '' : '\n')
  }

  clear(): void {
    this.#print('', '')
  }

  #print(text: string, end: string): void {
    process.stderr.write((process.stderr.isTTY ? ERASE_LINE : '') + text + end)
  }
}
