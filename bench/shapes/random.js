import { createCipheriv } from 'node:crypto'
import { seeded } from '../../tests/support/token.js'

/** The same values in every run. */
export function createRandom(seed) {
  const below = seeded(seed)
  const cipher = createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16))
  let pool = Buffer.alloc(0)
  const hex = (bytes) => {
    if (pool.length < bytes) pool = cipher.update(Buffer.alloc(65_536))
    const text = pool.toString('hex', 0, bytes)
    pool = pool.subarray(bytes)
    return `0x${text}`
  }
  return {
    below,
    hex,
    addresses: (count) => Array.from({ length: count }, () => hex(20)),
    /** A few of the list's items are drawn far more often than the rest. */
    skewed: (list) => list[Math.floor(list.length * (below(2 ** 30) / 2 ** 30) ** 3)],
    amount: () => BigInt(hex(4 + below(7))),
  }
}
