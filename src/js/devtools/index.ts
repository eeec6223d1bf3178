// The entry point `tabfold/devtools`.

import type { Detach, Indexer, ReclaimReport } from '../types/index.js'
import { h, update } from './dom.js'
import { formatBytes } from './format.js'
import { STYLE } from './style.js'
import { tableBrowser } from './tables.js'
import { endpointsView, generationsView, streamsView, syncView } from './views.js'

const REFRESH_MS = 1000

/**
 * Shows a panel with an indexer's progress, generations, streams, tables and endpoints. It can promote, revert and
 * reclaim generations. It needs no framework, and keeps to a shadow root.
 *
 * @param element Where to append the panel. Default: it floats, collapsed, in a corner of the page.
 * @returns A function that removes the panel.
 * @example
 * import { mountDevtools } from 'tabfold/devtools'
 *
 * const unmount = mountDevtools(indexer)
 */
export function mountDevtools<P>(attached: Indexer<P>, element?: Element): Detach {
  const indexer = attached as unknown as Indexer
  const [sync, streams, generations, endpoints] = [h('div'), h('div'), h('div'), h('div')]
  const summary = h('summary')
  const notice = h('span', { role: 'status' })
  const browser = tableBrowser(indexer)
  const reclaim = h(
    'button',
    { onclick: () => showOutcome(indexer.generations.reclaim().then(describeReclaim)) },
    'Reclaim',
  )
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
  // Unlike a style element, a constructed sheet needs no 'unsafe-inline' in the page's Content Security Policy.
  const sheet = new CSSStyleSheet()
  sheet.replaceSync(STYLE)
  shadow.adoptedStyleSheets = [sheet]
  shadow.append(panel)
  ;(element ?? document.body).append(host)

  let isMounted = true
  let isInspecting = false
  let tabs = 0
  let blocksPerSecond = 0
  let sample = { time: performance.now(), indexed: indexer.status.indexed }

  function showStatus() {
    summary.textContent = `tabfold: ${indexer.status.phase}`
    update(sync, syncView(indexer.status, tabs, blocksPerSecond))
  }

  async function showOutcome(action: Promise<string>) {
    notice.textContent = await action.catch((error) => error.message)
    refresh()
  }

  async function refresh() {
    if (isInspecting || !panel.open || document.hidden) return
    isInspecting = true
    try {
      const inspection = await indexer.inspect()
      if (!isMounted) return
      const promote = (id: string) => showOutcome(indexer.generations.promote(id).then(() => 'Promoted.'))
      tabs = inspection.tabs
      update(generations, generationsView(inspection.generations, promote))
      update(streams, streamsView(inspection.streams))
      update(endpoints, endpointsView(inspection.endpoints))
      browser.show(inspection.entities)
      showStatus()
    } catch (error) {
      notice.textContent = (error as Error).message
    } finally {
      isInspecting = false
    }
  }

  const timer = setInterval(() => {
    const now = { time: performance.now(), indexed: indexer.status.indexed }
    const blocks = now.indexed === null || sample.indexed === null ? 0 : Math.max(0, now.indexed - sample.indexed)
    blocksPerSecond = (blocks * 1000) / (now.time - sample.time)
    sample = now
    refresh()
  }, REFRESH_MS)
  const stopStatus = indexer.onStatus(showStatus)
  refresh()

  return () => {
    isMounted = false
    clearInterval(timer)
    stopStatus()
    browser.pause()
    host.remove()
  }
}

function describeReclaim({ generations, streams, declined, bytesFreed }: ReclaimReport): string {
  const kept = declined.map(({ id, reason }) => ` Kept ${id}: ${reason}`).join('')
  return `Freed ${formatBytes(bytesFreed)} (generations: ${generations.length}, streams: ${streams.length}).${kept}`
}
