import type { CoreHost } from '../client/link.js'
import { shareConsole, unshareConsole } from './console.js'
import { onRelease, type Port, type ToPage, type ToWorker } from './wire.js'

/** A port that has said nothing by then was one knock too many. */
const UNUSED_MS = 60_000

const encoder = new TextEncoder()

/** Joins ports to the core's sessions. It answers pings while the core is still loading. */
export class Server {
  #id: string
  #end: () => void
  #ports = new Set<Port>()
  #host: CoreHost | undefined
  #backlog: ((host: CoreHost) => void)[] = []
  #called = false
  #lastWords: ToPage | undefined

  constructor(id: string, end: () => void) {
    this.#id = id
    this.#end = end
  }

  start(host: CoreHost): void {
    this.#host = host
    for (const work of this.#backlog.splice(0)) this.#withHost(work)
  }

  /** Tells every page why, and ends the worker. */
  stop(lastWords: ToPage): void {
    if (this.#lastWords !== undefined) return
    this.#lastWords = lastWords
    this.#sayLastWords()
  }

  #sayLastWords(): void {
    for (const port of this.#ports) port.postMessage(this.#lastWords)
    // A worker can fail before its first caller gets through, who would then start it again and never learn why.
    if (this.#called) this.#end()
  }

  crash(cause: unknown): void {
    this.stop({ crashed: `tabfold's core failed, and is being started again. Please report this: ${cause}` })
  }

  accept(port: Port): void {
    const over = new AbortController()
    let session: number | undefined
    const leave = () => {
      over.abort()
      this.#ports.delete(port)
      unshareConsole(port)
      port.onmessage = null
      port.close()
      this.#withHost((host) => {
        if (session !== undefined) host.close(session)
        session = undefined
      })
    }
    const post = (frame: string) => over.signal.aborted || port.postMessage(frame)
    let unused: ReturnType<typeof setTimeout> | undefined = setTimeout(leave, UNUSED_MS)

    port.onmessage = ({ data }: MessageEvent<ToWorker>) => {
      if (unused) unused = void clearTimeout(unused)
      if (typeof data === 'string') {
        this.#withHost((host) => {
          session ??= host.open(post)
          host.receive(session, encoder.encode(data))
        })
      } else if (!data) port.postMessage(null)
      else if (data.bye) leave()
      else if (typeof data.alive === 'string') onRelease(data.alive, leave, over.signal)
      else if (typeof data.console === 'string') shareConsole(port, data.console)
    }
    this.#ports.add(port)
    port.postMessage({ hello: this.#id } satisfies ToPage)
    this.#called = true
    if (this.#lastWords !== undefined) this.#sayLastWords()
  }

  #withHost(work: (host: CoreHost) => void): void {
    if (this.#lastWords !== undefined) return
    try {
      if (this.#host) work(this.#host)
      else this.#backlog.push(work)
    } catch (error) {
      // An exception that passed through the core left its borrows and its stack as they were.
      this.crash(error)
    }
  }
}
