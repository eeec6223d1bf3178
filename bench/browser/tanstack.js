import { BTreeIndex, createCollection, createLiveQueryCollection } from '@tanstack/db'
import { serve } from './serve.js'

serve({
  /** The mean time from writing a row to the listener of an indexed live top 20, and the ids that it ends with. */
  async liveTop({ rows, changes }) {
    let writer
    const collection = createCollection({
      getKey: (row) => row.id,
      startSync: true,
      sync: {
        sync(given) {
          writer = given
          writer.begin()
          for (const value of rows) writer.write({ type: 'insert', value })
          writer.commit()
          writer.markReady()
        },
      },
    })
    collection.createIndex((row) => row.score, { indexType: BTreeIndex })
    const top = createLiveQueryCollection((query) =>
      query
        .from({ item: collection })
        .orderBy(({ item }) => item.score, 'desc')
        .limit(20),
    )
    await top.preload()
    let told
    top.subscribeChanges(() => told?.(performance.now()))

    let total = 0
    for (const value of changes) {
      // A block is a task of its own in tabfold too.
      await new Promise((resolve) => setTimeout(resolve))
      const heard = new Promise((resolve) => {
        told = resolve
      })
      const started = performance.now()
      writer.begin()
      writer.write({ type: 'update', value })
      writer.commit()
      total += (await heard) - started
    }
    return { ms: total / changes.length, ids: top.toArray.map((row) => row.id) }
  },
})
