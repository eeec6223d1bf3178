// A cold sync, beside one of a tenth of the logs.
import { megabytes, ms, ratio } from '../figures.js'

export async function round(lab) {
  const tenth = await lab.sync(await lab.workload({ size: Math.ceil(lab.size / 10) }))
  await tenth.tab.close()
  const whole = await lab.sync(await lab.workload())
  return [
    ms('a tenth of the logs', tenth.ms),
    ms('all the logs', whole.ms),
    ratio('all / a tenth', whole.ms / tenth.ms, { atMost: 11 }),
    megabytes('wasm memory, a tenth', tenth.memory),
    megabytes('wasm memory, all', whole.memory),
  ]
}
