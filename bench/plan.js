import { readdirSync } from 'node:fs'
import { parseEngines } from '../scripts/setup/browsers.js'
import { Failure, say } from '../scripts/shell.js'
import { hasCorpus } from '../tests/support/corpus.js'
import { shapes } from './shapes/index.js'

const allSizes = [2_000, 200_000, 2_000_000]

const scenarios = {}
for (const file of readdirSync(new URL('./scenarios', import.meta.url)).sort()) {
  scenarios[file.replace(/\.js$/, '')] = await import(`./scenarios/${file}`)
}

function pick(kind, list, known) {
  const names = list === undefined || list === 'all' ? Object.keys(known) : list.split(',')
  const unknown = names.find((name) => !Object.hasOwn(known, name))
  if (unknown === undefined) return names
  throw new Failure(`Unknown ${kind} "${unknown}". Choose from: ${Object.keys(known).join(', ')}`)
}

function count(option, text) {
  if (!/^[1-9][\d_]*$/.test(text)) throw new Failure(`--${option} takes positive whole numbers, not "${text}"`)
  return Number(text.replaceAll('_', ''))
}

/**
 * The cases to run. A scenario module exports `round`, and may export `shapes` (default: the reference one), `sizes`
 * (used without --size), `size` (used always) and `rounds` (used without --rounds).
 */
export function plan(options) {
  const sizes = options.size === 'all' ? allSizes : options.size?.split(',').map((size) => count('size', size))
  const rounds = options.rounds && count('rounds', options.rounds)
  let wanted = pick('shape', options.shape, shapes)
  if (wanted.includes('uniswap') && !hasCorpus) {
    say('The uniswap shape is skipped: it needs TABFOLD_CORPUS.')
    wanted = wanted.filter((shape) => shape !== 'uniswap')
  }
  const cases = []
  for (const engine of parseEngines(options.browser ?? process.env.TABFOLD_BROWSER ?? 'chromium')) {
    for (const name of pick('scenario', options.only, scenarios)) {
      const scenario = scenarios[name]
      for (const shape of (scenario.shapes ?? ['reference']).filter((own) => wanted.includes(own))) {
        // The default run spends its time on the reference shape.
        const usual = shape === 'reference' ? { sizes: scenario.sizes, rounds: scenario.rounds ?? 3 } : { rounds: 1 }
        for (const size of scenario.size !== undefined ? [scenario.size] : (sizes ?? usual.sizes ?? [200_000])) {
          cases.push({ engine, name, shape, size, rounds: rounds ?? usual.rounds, round: scenario.round })
        }
      }
    }
  }
  if (cases.length === 0) throw new Failure('No scenario runs on that shape.')
  return cases
}
