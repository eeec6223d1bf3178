// The sections of the panel, each drawn from plain data.

import type { EndpointInfo, ErrorData, GenerationInfo, Status, StreamInfo } from '../types/index.js'
import { h, shortId, table } from './dom.js'
import { formatBytes, formatCount } from './format.js'

const errorView = (error: ErrorData | null | undefined) =>
  error && h('p', { className: 'error' }, `${error.code}: ${error.message}`)

export function syncView(status: Status, tabs: number, blocksPerSecond: number): HTMLElement {
  const { successor, storage } = status
  const facts = [
    `block ${formatCount(status.indexed)} of ${formatCount(status.head)}`,
    `${formatCount(Math.round(blocksPerSecond))} blocks/s`,
    `${tabs} ${tabs === 1 ? 'tab' : 'tabs'} on a ${status.host}`,
    `${formatBytes(storage.bytes)} in ${storage.kind}`,
    `${formatCount(status.undecodable)} undecodable`,
  ]
  return h(
    'div',
    {},
    h('progress', { value: status.progress, ariaLabel: 'Sync' }),
    h('p', {}, facts.join(' · ')),
    status.outdated && h('p', { className: 'error' }, 'A newer deploy has taken over. Reload this tab.'),
    errorView(status.error),
    successor && h('p', {}, `The successor is ${successor.phase}, at block ${formatCount(successor.indexed)}.`),
    successor && h('progress', { value: successor.progress, ariaLabel: 'Successor' }),
    errorView(successor?.error),
  )
}

export function streamsView(streams: StreamInfo[]): HTMLElement {
  return table(
    ['Stream', 'Coverage', 'Provisional from', 'Logs', 'Children', 'Size', 'Fetching'],
    streams.map((stream) => [
      shortId(stream.stream),
      stream.toBlock === null ? 'none' : `${formatCount(stream.fromBlock)} – ${formatCount(stream.toBlock)}`,
      formatCount(stream.provisionalFrom),
      formatCount(stream.logs),
      formatCount(stream.children),
      formatBytes(stream.bytes),
      stream.fetching ? 'yes' : 'no',
    ]),
  )
}

export function generationsView(generations: GenerationInfo[], promote: (id: string) => void): HTMLElement {
  return table(
    ['Generation', 'Slot', '', 'Indexed', 'Stream', 'Folding'],
    generations.map(({ id, stream, slot, folding, reason, indexed }) => [
      shortId(id),
      slot ?? '–',
      slot !== 'canonical' &&
        h('button', { onclick: () => promote(id) }, slot === 'predecessor' ? 'Revert' : 'Promote'),
      formatCount(indexed),
      shortId(stream),
      h('span', { title: reason ?? '' }, reason ? `${folding}: ${reason}` : folding),
    ]),
  )
}

export function endpointsView(endpoints: EndpointInfo[]): HTMLElement {
  const limits = table(
    ['Endpoint', 'Requests', 'At once', 'Max blocks', 'Max results', 'Max addresses', 'Pruned below'],
    endpoints.map(({ label, requests, concurrency, maxBlocks, maxResults, maxAddresses, prunedBelow }) => [
      label,
      ...[requests, concurrency, maxBlocks, maxResults, maxAddresses, prunedBelow].map(formatCount),
    ]),
  )
  return h('div', {}, limits, ...endpoints.map(({ error }) => errorView(error)))
}
