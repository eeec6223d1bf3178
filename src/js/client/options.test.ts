import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test, vi } from 'vitest'
import { fetchModule, loadProcessor } from './options.js'

test.each([
  ['never answers', () => {}],
  ['never ends its body', (response) => response.write('export default')],
])("a processor's URL that %s fails to load", async (_, respond) => {
  const server = createServer((_request, response) => respond(response)).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const shortTimeout = AbortSignal.timeout(200)
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(shortTimeout)
  onTestFinished(() => {
    timeout.mockRestore()
    server.closeAllConnections()
    server.close()
  })
  await expect(loadProcessor(`http://127.0.0.1:${server.address().port}/a.js`, fetchModule)).rejects.toMatchObject({
    code: 'MODULE_LOAD_FAILED',
    message: expect.stringMatching(/a\.js.*TimeoutError/),
  })
  expect(timeout).toHaveBeenCalledWith(20_000)
})
