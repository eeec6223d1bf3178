import { realpathSync } from 'node:fs'
import { build } from './build/index.js'
import { main, root } from './shell.js'

// npm runs this to pack the package and to install it from git, but also after each install in the checkout itself.
const { npm_command: command, npm_config_local_prefix: project } = process.env
const inCheckout = project !== undefined && realpathSync(project) === root

if (!inCheckout || command === 'pack' || command === 'publish') await main(build)
