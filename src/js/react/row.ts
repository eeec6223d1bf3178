// Keeps one row current, by reading it again whenever it may have changed. The worker has no live query for a key.

import type { TabfoldError } from '../error.js'
import type { Detach, EntityName, EntityOf, Indexer, KeyInput, Listener, RowOf, Table } from '../types/index.js'

export function watchRow<P, Name extends EntityName<P>>(
  indexer: Indexer<P>,
  entity: Name,
  key: KeyInput<EntityOf<P, Name>>,
  onRow: Listener<RowOf<P, Name> | undefined>,
  onError: Listener<TabfoldError>,
): Detach {
  const table = indexer.db[entity] as Table<EntityOf<P, Name>>
  // Reads are numbered, because they can be answered out of order and an older answer must not replace a newer one.
  let lastStarted = 0
  let lastShown = 0
  let isShowingError = false

  function read() {
    const number = ++lastStarted
    function show<Value>(listener: Listener<Value>, value: Value, isError: boolean) {
      if (number < lastShown) return
      lastShown = number
      isShowingError = isError
      listener(value)
    }
    table.get(key).then(
      (row) => show(onRow, row, false),
      (error) => show(onError, error, true),
    )
  }

  // The cause of an error can pass with no change to the state, as when this tab's own processor is reloaded.
  const stopStatus = indexer.onStatus(() => {
    if (isShowingError) read()
  })
  const stopMoved = indexer.onStateMoved((moved) => {
    if (moved.kind !== 'applied' || moved.entities.includes(entity)) read()
  })
  read()
  return () => {
    stopStatus()
    stopMoved()
  }
}
