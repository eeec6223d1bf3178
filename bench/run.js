import { writeFileSync } from 'node:fs'
import { cpus } from 'node:os'
import { join } from 'node:path'
import { launch } from '../tests/support/browser/index.js'
import { createApp } from '../tests/support/package.js'
import { line, summarise } from './figures.js'
import { bundleScripts, Lab } from './lab.js'

async function runCase({ engine, shape, size, rounds, round }, setting) {
  const lab = new Lab({ ...setting, browser: await launch(engine), shape, size })
  try {
    const results = []
    while (results.length < rounds) {
      results.push(await round(lab))
      await lab.reset()
    }
    return summarise(results)
  } catch (error) {
    for (const { place, text } of lab.console()) console.error(`[${place}] ${text}`)
    throw error
  } finally {
    await lab.close()
  }
}

/** A missed target is reported. Only a wrong result or an error fails the run. */
export async function runAll(cases, { json, quick }) {
  const app = await createApp()
  const setting = { dist: join(app.folder, 'node_modules/tabfold/dist'), scripts: await bundleScripts() }
  const machine = `${cpus().length} cores, ${cpus()[0]?.model}`
  console.log(quick ? `${machine}. A quick build: its figures mean nothing.` : machine)
  const results = []
  for (const planned of cases) {
    const { engine, name, shape, size, rounds } = planned
    const title = `${name}: ${shape}, ${size.toLocaleString('en')} logs, ${engine}, median of ${rounds}`
    console.log(`\n${size > 0 ? title : name}`)
    try {
      const figures = await runCase(planned, setting)
      console.log(figures.map(line).join('\n'))
      results.push({ engine, name, shape, size, figures })
    } catch (error) {
      console.error('  FAILED', error)
      process.exitCode = 1
    }
  }
  app.remove()
  if (json) writeFileSync(json, JSON.stringify({ machine, quick, results }, null, 2))
}
