import type { ConsoleLevel, Port, ToPage } from './wire.js'

/** A handler that logs each of a million events must not bury the page. */
const LINES_PER_SECOND = 200

/** The page of each port that wants console output. */
const audience = new Map<Port, string>()
let installed = false
let second = 0
let lines = 0

function cloneable(value: unknown): unknown {
  try {
    return structuredClone(value)
  } catch {
    return typeof value === 'object' ? Object.prototype.toString.call(value) : String(value)
  }
}

function forward(level: ConsoleLevel, values: unknown[]): void {
  const now = Math.floor(performance.now() / 1000)
  lines = now === second ? lines + 1 : 1
  second = now
  if (audience.size === 0 || lines > LINES_PER_SECOND + 1) return
  const message: ToPage = {
    console:
      lines > LINES_PER_SECOND
        ? ['warn', `tabfold shows at most ${LINES_PER_SECOND} lines a second from handlers.`]
        : [level, ...values.map(cloneable)],
  }
  const portOfPage = new Map([...audience].map(([port, page]) => [page, port]))
  for (const port of portOfPage.values()) port.postMessage(message)
}

/** A SharedWorker's console is shown in no tab's developer tools. */
export function shareConsole(port: Port, page: string): void {
  audience.set(port, page)
  if (installed) return
  installed = true
  for (const level of ['debug', 'log', 'info', 'warn', 'error'] as const) {
    const write = console[level]
    console[level] = (...values) => {
      write.apply(console, values)
      forward(level, values)
    }
  }
}

export function unshareConsole(port: Port): void {
  audience.delete(port)
}
