import {
  engine,
  expect,
  expectExact,
  js,
  randomTransfers,
  runInWorker,
  seeded,
  test,
  tokenProcessor,
} from '../support/index.js'

const blocks = Number(process.env.TABFOLD_SOAK_BLOCKS ?? 300)

/** Bytes in use after a collection. Only DevTools can tell, through a session that the page's own passes messages to. */
async function workerHeap(devtools) {
  const { targetInfos } = await devtools.send('Target.getTargets')
  const { targetId } = targetInfos.find(({ type }) => type === 'shared_worker')
  const { sessionId } = await devtools.send('Target.attachToTarget', { targetId, flatten: false })
  const ask = async (method) => {
    const answer = new Promise((resolve) => {
      devtools.on('Target.receivedMessageFromTarget', ({ message }) => {
        if (JSON.parse(message).id) resolve(JSON.parse(message))
      })
    })
    await devtools.send('Target.sendMessageToTarget', { sessionId, message: JSON.stringify({ id: 1, method }) })
    const { result, error } = await answer
    if (error) throw new Error(error.message)
    return result
  }
  for (let pass = 0; pass < 2; pass++) await ask('HeapProfiler.collectGarbage')
  const { usedSize } = await ask('Runtime.getHeapUsage')
  await devtools.send('Target.detachFromTarget', { sessionId })
  return usedSize
}

test.skipIf(engine !== 'chromium')(
  `the worker's memory stays flat over ${blocks} blocks at the tip`,
  { timeout: 120_000 + blocks * 500 },
  async ({ node, connect }) => {
    const random = seeded(1)
    const indexer = await connect()
    const devtools = await indexer.tab.devtools()
    const samples = []
    for (let sample = 0; sample < 6; sample++) {
      for (let visit = 0; visit < blocks / 60; visit++) {
        const visitor = await connect({ tab: indexer.tab })
        await visitor.record('db.balance.watch', {})
        await visitor.record('events.subscribe', {})
        for (let block = 0; block < 10; block++) {
          node.mine(randomTransfers(random, block % 2))
          await visitor.synced()
        }
        await visitor.close()
      }
      const wasm = await runInWorker(indexer.tab, () => wasmMemory.buffer.byteLength)
      samples.push({ block: node.head, heap: await workerHeap(devtools), wasm })
    }
    await expectExact(indexer, node)
    if (process.env.TABFOLD_SOAK_BLOCKS) console.table(samples)

    // The first half warms up the compiler and fills the undo window. The stream's cache holds the logs themselves.
    const [middle, last] = [samples[2], samples[5]]
    expect(last.heap - middle.heap).toBeLessThan(128 << 10)
    expect(last.wasm - middle.wasm).toBeLessThan((256 << 10) + (blocks / 4) * 1024)
  },
)

test('connecting again and again imports a module once', async ({ site, open, connect }) => {
  const counting = js`(globalThis.imports = (globalThis.imports ?? 0) + 1, ${tokenProcessor()})`
  const [tab, processor] = [await open(), site.module(counting)]
  // This one keeps the worker alive, in any browser.
  await connect({ tab, name: 'other' })
  for (let visit = 0; visit < 30; visit++) {
    const indexer = await connect({ tab, processor, name: `visit ${visit % 3}` })
    await indexer.synced()
    await indexer.close()
  }
  expect(await runInWorker(tab, () => globalThis.imports)).toBe(1)
})
