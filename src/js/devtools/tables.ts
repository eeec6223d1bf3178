import type { Detach, EntityInfo, Indexer } from '../types/index.js'
import { cell, count, h, table, update } from './dom.js'

const PAGE = 10

/** Pages through one entity at a time, live. */
export function tableBrowser(indexer: Indexer) {
  const picker = h('select', { ariaLabel: 'Entity', onchange: () => turnTo([]) })
  const back = h('button', { onclick: () => turnTo(cursors.slice(0, -1)) }, 'Previous')
  const forward = h('button', { onclick: () => next && turnTo([...cursors, next]) }, 'Next')
  const size = h('span', { className: 'quiet' })
  const rows = h('div')
  let entities: EntityInfo[] = []
  let cursors: string[] = []
  let next: string | undefined
  let stop: Detach | undefined

  const chosen = () => entities.find(({ name }) => name === picker.value)
  const shape = (list: EntityInfo[]) => JSON.stringify(list.map(({ name, fields }) => [name, fields]))

  function turnTo(path: string[]) {
    stop?.()
    cursors = path
    back.disabled = path.length === 0
    forward.disabled = true
    const entity = chosen()
    if (!entity) return update(rows, table([], []))
    const fields = entity.fields.map(([name]) => name)
    const after = path.at(-1)
    stop = indexer.db[entity.name]!.watch(
      { limit: PAGE, ...(after && { after }) },
      (page) => {
        next = page.next
        forward.disabled = !next
        update(
          rows,
          table(
            fields,
            page.rows.map((row) => fields.map((field) => cell(row[field]))),
          ),
        )
      },
      (error) => update(rows, h('p', { className: 'error' }, error.message)),
    )
  }

  return {
    element: h('div', {}, h('p', {}, picker, back, forward, size), rows),
    show(latest: EntityInfo[]) {
      const isNew = !stop || shape(latest) !== shape(entities)
      entities = latest
      if (isNew) {
        const before = picker.value
        picker.replaceChildren(
          ...latest.map(({ name }) => h('option', { value: name, selected: name === before }, name)),
        )
        turnTo([])
      }
      size.textContent = `${count(chosen()?.rows)} rows`
    },
    pause() {
      stop?.()
      stop = undefined
    },
  }
}
