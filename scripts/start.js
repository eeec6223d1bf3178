import { build } from './build/index.js'
import { main } from './shell.js'

const quick = process.argv.includes('--quick')
process.argv = process.argv.filter((argument) => argument !== '--quick')

await main(async () => {
  await build({ quick })
  // In this process, so that a signal sent to it reaches the demo.
  await import('../www/start.js')
})
