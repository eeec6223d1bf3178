// The section of the panel that shows an entity's rows.

import type { Detach, EntityInfo, Indexer } from '../types/index.js'
import { h, table, update } from './dom.js'
import { formatCount, formatField } from './format.js'

const PAGE_ROWS = 10

/** Pages through one entity at a time, and keeps the page current. */
export function tableBrowser(indexer: Indexer) {
  const picker = h('select', { ariaLabel: 'Entity', onchange: () => showPage([]) })
  const back = h('button', { onclick: () => showPage(cursors.slice(0, -1)) }, 'Previous')
  const forward = h('button', { onclick: () => next && showPage([...cursors, next]) }, 'Next')
  const size = h('span', { className: 'quiet' })
  const rows = h('div')
  let entities: EntityInfo[] = []
  /** The cursor of each page after the first, up to the one that is shown. */
  let cursors: string[] = []
  let next: string | undefined
  let stop: Detach | undefined

  const chosen = () => entities.find(({ name }) => name === picker.value)
  const schemaOf = (list: EntityInfo[]) => JSON.stringify(list.map(({ name, fields }) => [name, fields]))

  function showPage(pageCursors: string[]) {
    stop?.()
    cursors = pageCursors
    back.disabled = pageCursors.length === 0
    forward.disabled = true
    const entity = chosen()
    if (!entity) return update(rows, table([], []))
    const fields = entity.fields.map(([name]) => name)
    const after = pageCursors.at(-1)
    stop = indexer.db[entity.name]!.watch(
      { limit: PAGE_ROWS, ...(after && { after }) },
      (page) => {
        next = page.next
        forward.disabled = !next
        update(
          rows,
          table(
            fields,
            page.rows.map((row) => fields.map((field) => formatField(row[field]))),
          ),
        )
      },
      (error) => update(rows, h('p', { className: 'error' }, error.message)),
    )
  }

  return {
    element: h('div', {}, h('p', {}, picker, back, forward, size), rows),
    show(latest: EntityInfo[]) {
      const mustRestart = !stop || schemaOf(latest) !== schemaOf(entities)
      entities = latest
      if (mustRestart) {
        const before = picker.value
        picker.replaceChildren(
          ...latest.map(({ name }) => h('option', { value: name, selected: name === before }, name)),
        )
        showPage([])
      }
      size.textContent = `${formatCount(chosen()?.rows)} rows`
    },
    pause() {
      stop?.()
      stop = undefined
    },
  }
}
