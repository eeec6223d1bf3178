import { describe, expect, js, runInWorker, test } from '../support/index.js'

// The other tests lean on what is shown here, so it uses a worker of its own and not the package.

function countingWorker() {
  let tabs = 0
  self.onconnect = ({ ports: [port] }) => {
    console.log('tab', ++tabs)
    port.postMessage(tabs)
  }
}

const attach = () =>
  new Promise((resolve) => {
    globalThis.worker = new SharedWorker('/worker.js', { type: 'module' })
    worker.port.onmessage = ({ data }) => resolve(data)
    // Firefox can hand out a worker that is closing, which never answers.
    setTimeout(resolve, 10_000)
  })

const storedValue = (value) =>
  new Promise((resolve) => {
    const request = indexedDB.open('kept')
    request.onupgradeneeded = () => request.result.createObjectStore('values').put(value, 'key')
    request.onsuccess = () => {
      request.result.transaction('values').objectStore('values').get('key').onsuccess = (event) =>
        resolve(event.target.result)
    }
  })

describe('the browser driver', () => {
  test.beforeEach(({ site }) => {
    site.files.set('/page.js', '').set('/worker.js', `(${countingWorker})()`)
  })

  test('carries values and errors both ways', async ({ open, site }) => {
    const tab = await open()
    const value = {
      big: -(2n ** 200n),
      list: [undefined, null, -0, Number.NaN, '</script>\0\ud800é'],
      ['__proto__']: new Uint8Array([1]),
    }
    expect(await tab.run((given) => given, value)).toStrictEqual(value)
    expect(await tab.run((given) => given, js`${2n} * 3n`)).toBe(6n)
    expect(
      await tab.run(
        async (url) => (await import(url)).default['a.b'](),
        site.module({
          'a.b'() {
            return 7
          },
        }),
      ),
    ).toBe(7)
    const thrown = tab.run(() => Promise.reject(Object.assign(new Error('no'), { code: 'refused', retryable: true })))
    await expect(thrown).rejects.toMatchObject({ message: 'no', code: 'refused', retryable: true })
  })

  test('serves one tab while a call waits in another', async ({ open }) => {
    const [first, second] = [await open(), await open()]
    await first.run(() => {
      globalThis.channel = new BroadcastChannel('go')
      globalThis.heard = new Promise((resolve) => channel.addEventListener('message', ({ data }) => resolve(data)))
    })
    const waiting = first.run(() => heard)
    await second.run(() => new BroadcastChannel('go').postMessage('now'))
    expect(await waiting).toBe('now')
  })

  test('shares a worker among tabs until it is killed', async ({ browser, open, site }) => {
    const [first, second] = [await open(), await open()]
    expect([await first.run(attach), await second.run(attach)]).toEqual([1, 2])
    await second.reload()
    expect(await second.run(attach)).toBe(3)
    await first.close()
    await expect.poll(() => site.console).toContainEqual({ place: 'worker', level: 'log', text: 'tab 3' })
    expect(await runInWorker(second, (n) => [self.constructor.name, n], 1n)).toEqual(['SharedWorkerGlobalScope', 1n])

    expect(await browser.killWorkers(second)).toBe(1)
    await expect.poll(() => second.run(() => probe.workers())).toEqual([])
    // Firefox can go on handing out a closed worker for as long as a page holds on to it.
    await second.reload()
    await expect.poll(() => second.run(attach)).toBe(1)
  })

  test('keeps IndexedDB across a restart', async ({ browser, open }) => {
    expect(await (await open()).run(storedValue, 'first')).toBe('first')
    await browser.restart()
    expect(await (await open()).run(storedValue, 'second')).toBe('first')
  })

  test('works under a strict content security policy', async ({ browser, open, site }) => {
    site.headers['content-security-policy'] = "script-src 'self'"
    const tab = await open()
    await expect(
      tab.run(() => import(URL.createObjectURL(new Blob([''], { type: 'text/javascript' })))),
    ).rejects.toThrow()
    expect(await tab.run(attach)).toBe(1)
    expect(await browser.killWorkers(tab)).toBe(1)
  })
})
