import { onRelease, type Port, type ToPage, type ToWorker, uniqueId } from '../../worker/wire.js'
import { failure, TabfoldError } from '../error.js'
import type { Dial, Loss } from '../link.js'
import { onSleep, onWake } from '../page.js'
import { epoch, findWorker } from './find.js'

const BEAT_MS = 1000
/**
 * Beats are counted rather than timed, so a page that was throttled, frozen or busy blames no worker for that. The first
 * ping goes out at the second silent beat, and has ten more to be answered in.
 */
const HUNG_AFTER_BEATS = 11

let page: string | undefined
let awake: Promise<void> | undefined

/** Watches the page from the first dial on, since it may fall asleep between two links. */
function watchPage(): string {
  let wake = () => {}
  onSleep(() => {
    awake ??= new Promise((resolve) => {
      wake = resolve
    })
  })
  onWake(() => {
    awake = undefined
    wake()
  })
  return uniqueId()
}

/** Reaches the origin's worker, and finds out when it dies or hangs. */
export const dialWorker =
  (showConsole = false): Dial =>
  (events, indexer) => {
    page ??= watchPage()
    const over = new AbortController()
    const { signal } = over
    const onClose = (listener: () => void) => signal.addEventListener('abort', listener)
    let port: Port | undefined
    let worker: string | undefined
    let silentBeats = 0

    const post = (message: ToWorker) => signal.aborted || port?.postMessage(message)
    function close() {
      post({ bye: true })
      port?.close()
      over.abort()
    }
    function lose(loss: Loss, error: unknown) {
      if (signal.aborted) return
      close()
      events.lost(loss, error instanceof TabfoldError ? error : failure('WORKER_FAILED', `${error}`, true))
    }

    function hear({ data }: MessageEvent<ToPage>) {
      silentBeats = 0
      if (signal.aborted || !data) return
      if (typeof data === 'string') events.frame(data)
      else if (data.console) console[data.console[0]](...data.console.slice(1))
      else if (data.unstarted) lose('unreachable', data.unstarted)
      else if (data.crashed) {
        console.error(data.crashed)
        lose('crashed', data.crashed)
      }
    }

    function beat(dialledEpoch: number) {
      if (silentBeats++ < HUNG_AFTER_BEATS) {
        if (silentBeats > 1) post(null)
        return
      }
      epoch(dialledEpoch + 1)
      // Taking its lock tells every other page that it is gone, and tells the worker to end should it ever wake.
      if (worker) navigator.locks?.request(worker, { steal: true }, async () => {}).catch(() => {})
      lose('crashed', 'The worker stopped answering, and is being replaced. Look for a handler that never returns.')
    }

    async function open() {
      if (awake) await awake
      if (signal.aborted) return
      onClose(onSleep(() => lose('detached', 'The page was suspended. It attaches again when it is shown.')))
      const finding = findWorker(indexer, signal, (chosen) => {
        worker = chosen
        // Its last words travel by another route than the release of its lock, and should come first.
        const died = () => lose('died', 'The worker ended, and is being started again.')
        onRelease(chosen, () => setTimeout(died, 30), signal)
      })
      const heart = setInterval(beat, BEAT_MS, epoch())
      onClose(() => clearInterval(heart))

      const alive = `tabfold-page:${uniqueId()}`
      const holding = new Promise<void>((held) => {
        const hold = () => {
          held()
          return signal.aborted || new Promise<void>((release) => onClose(() => release()))
        }
        navigator.locks?.request(alive, hold).catch(() => {})
      })

      const found = await finding
      port = found.port
      if (signal.aborted) return port.close()
      silentBeats = 0
      port.onmessage = hear
      // Only now can the worker wait for it, but requests need not.
      holding.then(() => post({ alive }))
      if (showConsole) post({ console: page })
      found.said.forEach(hear)
      if (!signal.aborted) events.open()
    }

    open().catch((error) => lose('unreachable', error))
    return { send: post, close }
  }
