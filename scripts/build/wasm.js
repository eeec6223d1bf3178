import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { ensureRust, wasmTarget } from '../setup/rust.js'
import { packageBin, root, run } from '../shell.js'
import { withShortNames } from './short-names.js'
import { orderBySimilarity } from './similarity.js'
import { step } from './step.js'
import { functionBodies, withFunctionNames } from './wasm-format.js'

const bindings = 'target/bindings'
const bound = `${bindings}/tabfold_bg.wasm`
const script = `${bindings}/tabfold.js`
const unordered = 'target/unordered.wasm'
const shipped = 'dist/tabfold.wasm'

const shrinking = [
  '-Os',
  // Browsers compile a function whole when it is first called, and again when any loop in it is hot, so large ones are
  // kept apart.
  '--one-caller-inline-max-function-size=30',
  // Lets small offsets go into loads and stores, on the promise that the first KB of memory is not used. That KB is the
  // far end of the stack, so at worst a stack overflow traps one KB sooner.
  '--low-memory-unused',
  '--strip-debug',
  '--strip-producers',
]

// Builds the blocks and loops of each function afresh from its jumps, in fewer bytes than LLVM's. `-Os` then cleans up.
const restructuring = ['--flatten', '--rereloop', '-Os']

// The alignment of a load or a store is only a hint, which means nothing on x86-64 and ARM64. One value compresses best.
const sameAlignment = '--dealign'

// LLVM copies functions into their callers even when it optimises for size. Copying only the small ones takes 44 KB
// off the download and syncs as fast. A second limit of 25 would save 9 KB more, and makes a sync about 4% slower.
const inlining = ['-Cllvm-args=-inline-threshold=15', '-Cllvm-args=-inlinehint-threshold=60']

// Constants lie just above the stack, which by default is 1 MiB. With 896 KiB they lie below 2^20, and so each
// instruction that names one is a byte shorter.
const stack = `-Clink-arg=-zstack-size=${896 << 10}`

function compile(quick) {
  // Panic messages name source files; a published module should not name the builder's home folder.
  const crates = join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'registry', 'src')
  const flags = JSON.stringify([`--remap-path-prefix=${crates}=`])
  const release = ['--release', '--config', `target.${wasmTarget}.rustflags=${flags}`, '--', ...inlining, stack]
  const profile = quick ? [] : release
  // Cargo leaves out link-time optimisation when it also builds the rlib.
  run('cargo', ['rustc', '--lib', '--crate-type=cdylib', `--target=${wasmTarget}`, '--target-dir=target', ...profile])
  return `target/${wasmTarget}/${quick ? 'debug' : 'release'}/tabfold.wasm`
}

/** wasm-opt can sort functions by name, so each is named after the place in which it compresses best. */
function nameByPlace(module) {
  const names = []
  for (const [place, index] of orderBySimilarity(functionBodies(module)).entries()) {
    names[index] = `${place}`.padStart(6, '0')
  }
  return withFunctionNames(module, names)
}

function shortenNames() {
  const shortened = withShortNames(readFileSync(join(root, bound)), readFileSync(join(root, script), 'utf8'))
  writeFileSync(join(root, bound), shortened.module)
  writeFileSync(join(root, script), shortened.script)
}

function shrink() {
  run(packageBin('wasm-opt'), [...restructuring, ...shrinking, bound, '-o', unordered])
  writeFileSync(join(root, unordered), nameByPlace(readFileSync(join(root, unordered))))
  run(packageBin('wasm-opt'), ['--reorder-functions-by-name', ...shrinking, sameAlignment, unordered, '-o', shipped])
}

export async function buildWasm({ quick }) {
  ensureRust()
  const compiled = compile(quick)
  await step('bindings', { inputs: [compiled], outputs: [bindings] }, () => {
    // The default path would send an app's bundler looking for a file that is not shipped.
    run('wasm-bindgen', ['--target=web', '--omit-default-module-path', `--out-dir=${bindings}`, compiled])
    if (!quick) shortenNames()
  })
  await step('wasm', { inputs: [bound], outputs: [shipped], settings: { quick, shrinking } }, () => {
    if (quick) copyFileSync(join(root, bound), join(root, shipped))
    else shrink()
  })
}
