// What an app ships, gzipped.
import { budgets, downloadSizes } from '../../scripts/size.js'
import { kilobytes } from '../figures.js'

export const size = 0
export const rounds = 1

export async function round(lab) {
  return Object.entries(await downloadSizes(lab.dist)).map(([part, bytes]) =>
    kilobytes(part, bytes / 1024, budgets[part] && { atMost: budgets[part] / 1024 }),
  )
}
