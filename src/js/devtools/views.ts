import type { EndpointInfo, ErrorData, GenerationInfo, Status, StreamInfo } from '../types/index.js'
import { bytes, count, h, shortId, table } from './dom.js'

const problem = (error: ErrorData | null | undefined) =>
  error && h('p', { className: 'error' }, `${error.code}: ${error.message}`)

export function syncView(status: Status, tabs: number, blocksPerSecond: number): HTMLElement {
  const { successor, storage } = status
  const facts = [
    `block ${count(status.indexed)} of ${count(status.head)}`,
    `${count(Math.round(blocksPerSecond))} blocks/s`,
    `${tabs} ${tabs === 1 ? 'tab' : 'tabs'} on a ${status.host}`,
    `${bytes(storage.bytes)} in ${storage.kind}`,
    `${count(status.undecodable)} undecodable`,
  ]
  return h(
    'div',
    {},
    h('progress', { value: status.progress, ariaLabel: 'Sync' }),
    h('p', {}, facts.join(' · ')),
    status.outdated && h('p', { className: 'error' }, 'A newer deploy has taken over. Reload this tab.'),
    problem(status.error),
    successor && h('p', {}, `The successor is ${successor.phase}, at block ${count(successor.indexed)}.`),
    successor && h('progress', { value: successor.progress, ariaLabel: 'Successor' }),
    problem(successor?.error),
  )
}

export function streamsView(streams: StreamInfo[]): HTMLElement {
  return table(
    ['Stream', 'Coverage', 'Provisional from', 'Logs', 'Children', 'Size', 'Fetching'],
    streams.map((stream) => [
      shortId(stream.stream),
      stream.toBlock === null ? 'none' : `${count(stream.fromBlock)} – ${count(stream.toBlock)}`,
      count(stream.provisionalFrom),
      count(stream.logs),
      count(stream.children),
      bytes(stream.bytes),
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
      count(indexed),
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
      ...[requests, concurrency, maxBlocks, maxResults, maxAddresses, prunedBelow].map(count),
    ]),
  )
  return h('div', {}, limits, ...endpoints.map(({ error }) => problem(error)))
}
