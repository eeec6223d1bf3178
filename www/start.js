import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import tabfold from 'tabfold/vite'
import { createServer } from 'vite'
import { startChain } from './chain.js'

console.log('Starting a local chain and making its history…')
const chain = await startChain()

async function answer(request, response) {
  const reply = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  try {
    if (request.method === 'GET') return reply(200, chain.deployment)
    reply(200, { hash: await chain.act(request.url.slice(1), await json(request)) })
  } catch (error) {
    reply(500, { error: error.shortMessage ?? error.message })
  }
}

const server = await createServer({
  root: fileURLToPath(new URL('.', import.meta.url)),
  configFile: false,
  clearScreen: false,
  plugins: [tabfold(), { name: 'demo-chain', configureServer: (vite) => void vite.middlewares.use('/chain', answer) }],
  server: { host: '127.0.0.1', port: Number(process.env.PORT ?? 5173) },
})
await server.listen()
console.log(`The demo is at ${server.resolvedUrls.local[0]}`)

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => Promise.all([server.close(), chain.stop()]).finally(() => process.exit()))
}
