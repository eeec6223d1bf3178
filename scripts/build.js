import { parseArgs } from 'node:util'
import { build } from './build/index.js'
import { main } from './shell.js'

await main(() => build(parseArgs({ options: { quick: { type: 'boolean' } } }).values))
