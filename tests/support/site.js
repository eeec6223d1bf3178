import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { extname, join } from 'node:path'
import { json } from 'node:stream/consumers'
import { root } from '../../scripts/shell.js'
import { listen } from './listen.js'
import { forwardConsole, pageProbe, workerProbe } from './probe.js'
import { importShim, toSource } from './source.js'

const types = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm' }

const blankPage = {
  '/index.html':
    '<!doctype html><meta charset="utf-8"><title>tabfold</title><link rel="icon" href="data:,">' +
    '<script src="/probe.js"></script><script type="module" src="/page.js"></script>',
  '/probe.js': `(${forwardConsole})('tab');(${pageProbe})()`,
  '/page.js': `import * as tabfold from '/dist/index.js'; globalThis.tabfold = tabfold`,
}

const workerPrelude = `(${forwardConsole})('worker');(${workerProbe})();\n`

/**
 * Serves a blank page that has the package as `globalThis.tabfold`; or, given `folder`, that folder's app.
 * Any script named `worker.js` or `worker-….js` gets the probe put before it.
 */
export async function startSite({ dist = join(root, 'dist'), folder, headers = {} } = {}) {
  async function read(path) {
    if (site.files.has(path)) return site.files.get(path)
    const [prefix, base] = Object.entries(site.folders).find(([start]) => path.startsWith(start)) ?? []
    return base && readFile(join(base, path.slice(prefix.length))).catch(() => null)
  }

  async function serve(request, response) {
    const path = new URL(request.url, url).pathname.replace(/\/$/, '/index.html')
    if (path === '/console') {
      const line = await json(request).catch(() => undefined)
      if (line) site.console.push(line)
      return response.writeHead(204).end()
    }
    site.requests.push(path)
    const body = await read(path)
    const common = { 'cache-control': 'no-store', ...site.headers }
    if (body === null || body === undefined) return response.writeHead(404, common).end('Not found')
    response.writeHead(200, { 'content-type': types[extname(path)] ?? 'application/octet-stream', ...common })
    response.end(/\/worker(-[\w-]+)?\.js$/.test(path) ? site.workerPrelude + body : body)
  }

  const { url, close } = await listen(serve)
  const site = {
    url,
    /** Sent with every response: a content security policy, say. */
    headers,
    /** Text or bytes by path, ahead of the folders. Null makes a path a 404. */
    files: new Map(folder ? [] : Object.entries(blankPage)),
    folders: folder ? { '/': folder } : { '/dist/': dist },
    /** Runs in every worker, ahead of its own code. */
    workerPrelude,
    requests: [],
    /** `{ place, level, text }` for the console output and uncaught errors of tabs and workers. */
    console: [],
    /** Serves a module whose default export is a copy of `value`, and gives its URL. */
    module(value, path) {
      const source = toSource(value)
      const text = `${source.includes('__vite_ssr') ? importShim : ''}export default ${source}\n`
      const served = path ?? `/${createHash('sha256').update(text).digest('hex').slice(0, 12)}.processor.js`
      site.files.set(served, text)
      return url + served
    },
    stop: close,
  }
  return site
}
