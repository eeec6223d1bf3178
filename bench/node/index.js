import { fork } from 'node:child_process'
import { rpcAt } from '../plain.js'
import { shapes } from '../shapes/index.js'

/** Starts a node in a process of its own, so that it never waits for the driver. */
export async function startWorkload(settings) {
  const child = fork(new URL('./process.js', import.meta.url), [JSON.stringify(settings)])
  const ready = await new Promise((resolve, reject) => {
    child.once('message', resolve).once('exit', () => reject(new Error('The benchmark node did not start')))
  })
  const { processor } = shapes[settings.shape]()
  const addresses = Object.values(processor.contracts).map(({ address }) => address)
  // The node has no other logs, so a loop that wants a factory's children can ask for everything.
  const filter = addresses.some((address) => address.factory) ? {} : { address: addresses }
  return { ...settings, ...ready, processor, filter, rpc: rpcAt(ready.url), stop: () => child.kill() }
}
