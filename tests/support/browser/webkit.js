import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { systemPython } from '../../../scripts/setup/browsers.js'
import { listen } from '../listen.js'

const shell = fileURLToPath(new URL('./webkit.py', import.meta.url))

// WebDriver takes one command at a time, so a long call is started in the page and then looked at in short turns.
const turn = (expression) => `
  const [id, done] = arguments
  const calls = (globalThis[Symbol.for('calls')] ??= new Map())
  ${expression ? `calls.set(id, ${expression})` : ''}
  if (!calls.has(id)) return done({ lost: true })
  const pause = new Promise((resolve) => setTimeout(resolve, 50, {}))
  Promise.race([calls.get(id).then((result) => ({ result })), pause]).then((state) => {
    if ('result' in state) calls.delete(id)
    done(state)
  })`

// Navigation returns before a page's modules have run.
const loaded = `new Promise((resolve) =>
  document.readyState === 'complete' ? resolve(true) : addEventListener('load', () => resolve(true)))`

async function startDriver(program) {
  const display = spawn('Xvfb', ['-displayfd', '1', '-nolisten', 'tcp', '-terminate'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  const [number] = await Promise.race([once(display.stdout, 'data'), once(display, 'exit')])
  if (!Buffer.isBuffer(number)) throw new Error('Xvfb did not start')
  const { url, close } = await listen()
  await close()
  // In a process group of its own, so that one signal ends the browser too.
  const child = spawn(program, [`--port=${new URL(url).port}`], {
    detached: true,
    stdio: 'ignore',
    env: {
      ...process.env,
      DISPLAY: `:${Number(number)}`,
      GDK_BACKEND: 'x11',
      WEBKIT_DISABLE_COMPOSITING_MODE: '1',
      NO_AT_BRIDGE: '1',
    },
  })
  const exited = once(child, 'exit')
  const kill = () => {
    if (child.exitCode === null) process.kill(-child.pid)
    display.kill()
  }
  process.once('exit', kill)

  async function send(method, path, body) {
    const response = await fetch(url + path, { method, body: body && JSON.stringify(body) })
    const { value } = await response.json()
    if (!response.ok) throw new Error(`WebDriver ${path}: ${value.error} ${value.message}`)
    return value
  }

  while (!(await send('GET', '/status').catch(() => false))) {
    if (child.exitCode !== null) throw new Error(`${program} did not start`)
    await sleep(50)
  }
  return {
    send,
    async stop() {
      process.off('exit', kill)
      kill()
      await exited
    },
  }
}

export async function start({ program, profile }) {
  const driver = await startDriver(program)
  const alwaysMatch = { 'webkitgtk:browserOptions': { binary: systemPython, args: [shell, profile] } }
  const { sessionId } = await driver
    .send('POST', '/session', { capabilities: { alwaysMatch } })
    .catch(async (error) => {
      await driver.stop()
      throw error
    })
  const send = (method, path, body) => driver.send(method, `/session/${sessionId}${path}`, body)

  // The first window stays blank and open: a session ends with its last one.
  const first = await send('GET', '/window')
  let current = first
  let queue = Promise.resolve()
  let calls = 0

  function inWindow(handle, ...command) {
    const result = queue.then(async () => {
      if (current !== handle) await send('POST', '/window', { handle })
      current = handle
      return send(...command)
    })
    queue = result.catch(() => {})
    return result
  }

  async function evaluate(handle, expression) {
    const args = [++calls]
    for (let script = turn(expression); ; script = turn()) {
      const state = await inWindow(handle, 'POST', '/execute/async', { script, args })
      if (state.lost) throw new Error('The page navigated away during a call')
      if ('result' in state) return state.result
    }
  }

  return {
    async newPage() {
      const { handle } = await inWindow(first, 'POST', '/window/new', { type: 'window' })
      return {
        goto: (url) => inWindow(handle, 'POST', '/url', { url }).then(() => evaluate(handle, loaded)),
        reload: () => inWindow(handle, 'POST', '/refresh', {}).then(() => evaluate(handle, loaded)),
        evaluate: (expression) => evaluate(handle, expression),
        screenshot: async ({ path }) => writeFileSync(path, await inWindow(handle, 'GET', '/screenshot'), 'base64'),
        close: () => inWindow(handle, 'DELETE', '/window'),
      }
    },
    close: () => send('DELETE', '').finally(driver.stop),
  }
}
