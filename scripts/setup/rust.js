import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { cache, output, prependPath, root, run, say } from '../shell.js'
import { useCondaForge } from './conda.js'

export const wasmTarget = 'wasm32-unknown-unknown'
const condaRust = '1.96.0'

const read = (file) => readFileSync(join(root, file), 'utf8')
const oldestRust = () => read('Cargo.toml').match(/^rust-version = "(.+)"/m)[1]

function rustOnPathServes() {
  const version = output('rustc', ['--version'])?.split(' ')[1]
  if (!version || version.localeCompare(oldestRust(), 'en', { numeric: true }) < 0) return false
  if (existsSync(output('rustc', ['--print', 'target-libdir', '--target', wasmTarget]) ?? '')) return true
  return output('rustup', ['target', 'add', wasmTarget]) !== undefined
}

function ensureCompiler() {
  const name = `rust-${condaRust}`
  // The cached toolchain exists only where the one on PATH did not serve, so rustup is not asked again.
  if (!existsSync(join(cache, name)) && rustOnPathServes()) return
  useCondaForge({
    name,
    program: 'cargo',
    packages: [`rust=${condaRust}`, `rust-std-${wasmTarget}=${condaRust}`],
    cure: `Install Rust ${oldestRust()} or newer from https://rustup.rs, then run: rustup target add ${wasmTarget}`,
  })
}

// The command and the crate must be of the very same version.
function ensureBindgen() {
  const version = read('Cargo.lock').match(/name = "wasm-bindgen"\r?\nversion = "(.+)"/)[1]
  const prefix = join(cache, `wasm-bindgen-${version}`)
  prependPath(join(prefix, 'bin'))
  if (output('wasm-bindgen', ['--version'])?.split(' ')[1] === version) return
  say(`Installing wasm-bindgen ${version} into ${prefix}. This takes a few minutes, once.`)
  run('cargo', ['install', '--locked', '--root', prefix, '--version', version, 'wasm-bindgen-cli'])
}

/** Puts cargo, with the wasm32 target, and wasm-bindgen on PATH. */
export function ensureRust() {
  ensureCompiler()
  ensureBindgen()
}
