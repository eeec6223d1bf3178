import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'

const folder = process.env.TABFOLD_CORPUS

export const hasCorpus = Boolean(folder) && existsSync(folder)

/** A file of the corpus: JSON as it is, JSON lines as a list, CSV as a list of objects of strings. */
export function readCorpus(...path) {
  const file = join(folder, ...path)
  const bytes = readFileSync(file)
  const text = String(file.endsWith('.gz') ? gunzipSync(bytes) : bytes)
  if (file.endsWith('.json')) return JSON.parse(text)
  const lines = text.trim().split(/\r?\n/)
  if (!file.endsWith('.csv.gz')) return lines.map((line) => JSON.parse(line))
  const [names, ...rows] = lines.map((line) => line.split(','))
  return rows.map((cells) => Object.fromEntries(names.map((name, index) => [name, cells[index]])))
}

/** Mines the logs of these sets on a test node, at their real heights. Returns `{ abi, address, startBlock }` for each. */
export function loadCorpus(node, ...sets) {
  const logs = sets.map((set) => readCorpus(set, 'logs.jsonl.gz'))
  node.chain.load(logs.flat())
  return sets.map((set, index) => ({
    abi: readCorpus(set, 'abi.json'),
    address: [...new Set(logs[index].map((log) => log.address))],
    startBlock: Number(logs[index][0].blockNumber),
  }))
}
