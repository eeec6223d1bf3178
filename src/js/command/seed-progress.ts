import type { Status } from '../protocol.js'
import type { SeedFolder } from './seed-folder.js'

/** How long an endpoint that has worked may fail before the command gives up. */
const PATIENCE_MS = 120_000

export function summary(folder: SeedFolder): string {
  const [logs, bytes] = [folder.total('logs'), folder.total('bytes')]
  return `${logs.toLocaleString('en-US')} logs, ${(bytes / 1e6).toFixed(1)} MB`
}

/** Shows how a run is going, on standard error, and decides when it has failed. */
export class Progress {
  #shownAt = Number.NEGATIVE_INFINITY
  #movedAt = performance.now()
  #indexed: number | null = null
  #warning: string | undefined

  constructor(private readonly folder: SeedFolder) {}

  /** Throws if the run cannot go on. */
  check({ phase, error, head, indexed }: Status): void {
    if (indexed !== this.#indexed) [this.#indexed, this.#movedAt] = [indexed, performance.now()]
    if (!error) return
    if (error.code === 'SEED_FAILED') {
      throw new Error(`${error.message}\nNothing was added to it. To start afresh, give --out an empty folder.`)
    }
    const isHopeless = phase === 'halted' || (head === null && error.code !== 'RPC_RATE_LIMITED')
    if (isHopeless || performance.now() - this.#movedAt > PATIENCE_MS) {
      throw new Error(error.message + (this.folder.manifest ? '\nRun the command again to go on from here.' : ''))
    }
    if (error.message !== this.#warning) this.#print(`Trying again: ${error.message}`, '\n')
    this.#warning = error.message
  }

  show({ progress, indexed, head }: Status): void {
    const { isTTY } = process.stderr
    if (indexed === null || performance.now() - this.#shownAt < (isTTY ? 100 : 5000)) return
    this.#shownAt = performance.now()
    const line = `${Math.floor(progress * 100)}%  block ${indexed} of ${head}  written: ${summary(this.folder)}`
    this.#print(line, isTTY ? '' : '\n')
  }

  clear(): void {
    this.#print('', '')
  }

  #print(text: string, end: string): void {
    process.stderr.write((process.stderr.isTTY ? '\r\x1b[K' : '') + text + end)
  }
}
