import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { cache, Failure, prependPath, run, say, which } from '../shell.js'

/** Puts `program` on PATH from a cached conda-forge environment. `cure` says how to get it without one. */
export function useCondaForge({ name, program, packages, cure }) {
  const prefix = join(cache, name)
  if (!existsSync(join(prefix, 'bin', program))) {
    const installer = which('micromamba', 'mamba', 'conda')
    if (!installer) throw new Failure(`${cure}\nOr install micromamba, and this command will do it for you.`)
    say(`Installing ${packages.join(' ')} into ${prefix}`)
    run(installer, ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', ...packages])
  }
  prependPath(join(prefix, 'bin'))
}
