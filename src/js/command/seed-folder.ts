// Reads and writes the files of a seed.

import { createHash } from 'node:crypto'
import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { SEED_FORMAT, type SeedEnd, type SeedExport, type StreamInfo } from '../protocol.js'

interface Manifest extends SeedEnd {
  format: number
  stream: string
  fromBlock: number
  files: (SeedEnd & { sha256: string; bytes: number; logs: number })[]
}

const MANIFEST = 'manifest.json'

/**
 * A seed on disk. It is valid at every moment, because a file is in place before the manifest names it. Writes are
 * synchronous, so that logs are not fetched faster than the disk takes them.
 */
export class SeedFolder {
  /** Only its outline is checked here. The core checks the rest, as it does for a visitor. */
  manifest: Manifest | undefined

  constructor(readonly path: string) {
    const file = join(path, MANIFEST)
    mkdirSync(path, { recursive: true })
    if (!existsSync(file)) return
    let cause: unknown
    try {
      this.manifest = JSON.parse(readFileSync(file, 'utf8'))
    } catch (error) {
      cause = error
    }
    if (!Number.isSafeInteger(this.manifest?.toBlock) || !Array.isArray(this.manifest?.files)) {
      throw new Error(`${file} is not the manifest of a seed. Give --out a folder of its own.`, { cause })
    }
  }

  /** The first block that the seed does not cover. */
  get nextBlock(): number {
    return this.manifest ? this.manifest.toBlock + 1 : 0
  }

  total(field: 'logs' | 'bytes'): number {
    return this.manifest?.files.reduce((sum, file) => sum + file[field], 0) ?? 0
  }

  append({ covered, last, logs, hex }: SeedExport, { stream, fromBlock }: StreamInfo): void {
    if (!covered) return
    const files = [...(this.manifest?.files ?? [])]
    if (last) {
      const bytes = Buffer.from(hex, 'hex')
      const sha256 = createHash('sha256').update(bytes).digest('hex')
      this.#write(`${sha256}.logs`, bytes)
      files.push({ ...last, sha256, bytes: bytes.length, logs })
    }
    this.manifest = { format: SEED_FORMAT, stream, fromBlock, ...covered, files }
    this.#write(MANIFEST, `${JSON.stringify(this.manifest)}\n`)
  }

  /** Writes under another name and then renames, so that the file is either complete or absent. */
  #write(name: string, content: string | Uint8Array): void {
    const unfinished = join(this.path, `.${process.pid}.tmp`)
    const file = openSync(unfinished, 'w')
    writeFileSync(file, content)
    fsyncSync(file)
    closeSync(file)
    renameSync(unfinished, join(this.path, name))
  }
}
