import { existsSync } from 'node:fs'
import { Failure, output, run, say, which } from '../shell.js'
import { useCondaForge } from './conda.js'

export const engines = ['chromium', 'firefox', 'webkit']

/** The system's Python, which is the one that has the GTK bindings. */
export const systemPython = '/usr/bin/python3'

const installed = (...paths) => paths.find((path) => path && existsSync(path))

const hasWebKitBindings = () =>
  output(systemPython, ['-c', 'import gi; gi.require_version("WebKit2", "4.1")']) !== undefined

const programs = {
  chromium: {
    debian: ['chromium'],
    find: () =>
      installed(
        process.env.TABFOLD_CHROMIUM,
        which('chromium', 'chromium-browser', 'google-chrome'),
        '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
      ),
  },
  chromedriver: { debian: ['chromium-driver'], find: () => which('chromedriver') },
  firefox: {
    debian: ['firefox-esr'],
    find: () =>
      installed(
        process.env.TABFOLD_FIREFOX,
        which('firefox-esr', 'firefox'),
        '/Applications/Firefox.app/Contents/MacOS/firefox',
      ),
  },
  webkit: {
    debian: ['webkit2gtk-driver', 'gir1.2-webkit2-4.1', 'python3-gi', 'xvfb'],
    find: () => which('Xvfb') && hasWebKitBindings() && which('WebKitWebDriver'),
  },
}

/** The path of a browser or driver. Where it is missing, root on Debian gets it installed, and others are told how. */
export function ensureProgram(name) {
  const { debian, find } = programs[name]
  const found = find()
  if (found) return found
  if (process.getuid?.() === 0 && which('apt-get')) {
    say(`Installing ${debian.join(' ')}`)
    const env = { DEBIAN_FRONTEND: 'noninteractive' }
    run('apt-get', ['update', '-qq'], { env })
    run('apt-get', ['install', '-qq', '--yes', '--no-install-recommends', ...debian], { env })
    const added = find()
    if (added) return added
  }
  throw new Failure(
    `${name} is not installed. On Debian, run: sudo apt-get install ${debian.join(' ')}\n` +
      'Elsewhere, put it on PATH, or choose another engine with --browser.',
  )
}

export function ensureGeckodriver() {
  if (!which('geckodriver')) {
    const cure = 'Install geckodriver: cargo install --locked geckodriver'
    useCondaForge({ name: 'geckodriver', program: 'geckodriver', packages: ['geckodriver'], cure })
  }
  return which('geckodriver')
}

/** The engines in a comma-separated list. */
export function parseEngines(list) {
  const chosen = list.split(',')
  const unknown = chosen.find((engine) => !engines.includes(engine))
  if (unknown !== undefined) throw new Failure(`Unknown browser "${unknown}". Choose from: ${engines.join(', ')}`)
  return chosen
}
