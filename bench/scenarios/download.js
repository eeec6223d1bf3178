// What an app ships, gzipped.
import { downloadSizes } from '../../scripts/size.js'
import { kilobytes } from '../figures.js'

export const size = 0
export const rounds = 1

const targets = { tab: 8, total: 300 }

export async function round(lab) {
  return Object.entries(await downloadSizes(lab.dist)).map(([part, bytes]) =>
    kilobytes(part, bytes / 1024, targets[part] && { atMost: targets[part] }),
  )
}
