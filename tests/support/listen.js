import { once } from 'node:events'
import { createServer } from 'node:http'

// A port is an origin, and a browser remembers what an origin stored.
const usedPorts = new Set()

/** Serves HTTP on a loopback port that this process has not used before. */
export async function listen(handler) {
  const server = createServer({ keepAliveTimeout: 600_000 }, handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  const close = () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections())
  if (usedPorts.has(port)) return close().then(() => listen(handler))
  usedPorts.add(port)
  return { server, url: `http://127.0.0.1:${port}`, close }
}
