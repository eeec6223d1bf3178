import type { Detach, Indexer, ReclaimReport } from '../types/index.js'
import { bytes, h, update } from './dom.js'
import { STYLE } from './style.js'
import { tableBrowser } from './tables.js'
import { endpointsView, generationsView, streamsView, syncView } from './views.js'

const REFRESH_MS = 1000

/** Shows an indexer's insides in `element`, or with none, folded into a corner of the page. Returns the unmount. */
export function mountDevtools<P>(attached: Indexer<P>, element?: Element): Detach {
  const indexer = attached as unknown as Indexer
  const [sync, streams, generations, endpoints] = [h('div'), h('div'), h('div'), h('div')]
  const summary = h('summary')
  const notice = h('span', { role: 'status' })
  const browser = tableBrowser(indexer)
  const reclaim = h('button', { onclick: () => act(indexer.generations.reclaim().then(describe)) }, 'Reclaim')
  const panel = h(
    'details',
    { className: 'panel', open: !!element, ontoggle: () => (panel.open ? refresh() : browser.pause()) },
    summary,
    sync,
    ...[h('h3', {}, 'Generations'), generations, h('p', {}, reclaim, notice)],
    ...[h('h3', {}, 'Streams'), streams, h('h3', {}, 'Tables'), browser.element, h('h3', {}, 'Endpoints'), endpoints],
  )
  const host = h('div')
  host.toggleAttribute('floating', !element)
  const shadow = host.attachShadow({ mode: 'open' })
  // A constructed sheet needs no 'unsafe-inline'.
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(STYLE)
  shadow.adoptedStyleSheets = [sheet]
  shadow.append(panel)
  ;(element ?? document.body).append(host)

  let mounted = true
  let inspecting = false
  let tabs = 0
  let rate = 0
  let sample = { time: performance.now(), indexed: indexer.status.indexed }

  function showStatus() {
    summary.textContent = `tabfold: ${indexer.status.phase}`
    update(sync, syncView(indexer.status, tabs, rate))
  }

  async function act(action: Promise<string>) {
    notice.textContent = await action.catch((error) => error.message)
    refresh()
  }

  async function refresh() {
    if (inspecting || !panel.open || document.hidden) return
    inspecting = true
    try {
      const inspection = await indexer.inspect()
      if (!mounted) return
      const promote = (id: string) => act(indexer.generations.promote(id).then(() => 'Promoted.'))
      tabs = inspection.tabs
      update(generations, generationsView(inspection.generations, promote))
      update(streams, streamsView(inspection.streams))
      update(endpoints, endpointsView(inspection.endpoints))
      browser.show(inspection.entities)
      showStatus()
    } catch (error) {
      notice.textContent = (error as Error).message
    } finally {
      inspecting = false
    }
  }

  const timer = setInterval(() => {
    const now = { time: performance.now(), indexed: indexer.status.indexed }
    const blocks = now.indexed === null || sample.indexed === null ? 0 : Math.max(0, now.indexed - sample.indexed)
    rate = (blocks * 1000) / (now.time - sample.time)
    sample = now
    refresh()
  }, REFRESH_MS)
  const stopStatus = indexer.onStatus(showStatus)
  refresh()

  return () => {
    mounted = false
    clearInterval(timer)
    stopStatus()
    browser.pause()
    host.remove()
  }
}

function describe({ generations, streams, declined, bytesFreed }: ReclaimReport): string {
  const kept = declined.map(({ id, reason }) => ` Kept ${id}: ${reason}`).join('')
  return `Freed ${bytes(bytesFreed)} (generations: ${generations.length}, streams: ${streams.length}).${kept}`
}
