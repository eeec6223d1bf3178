// Hashes of keys, for the row cache. A Map takes no key of several fields, and V8's hashes only 64 bits of a bigint.

/** Random, so that chain data cannot choose its collisions. */
export const SEED = (Math.random() * 2 ** 32) | 0

// Three views of the same eight bytes, for taking a float or a limb apart.
const words = new BigUint64Array(1)
const floats = new Float64Array(words.buffer)
const halves = new Int32Array(words.buffer)

/** Adds 32 bits to a hash. The factor is 2^32 over the golden ratio, which spreads them well. */
export function mix(hash: number, part: number): number {
  const product = Math.imul(hash ^ part, 0x9e3779b1)
  return product ^ (product >>> 15)
}

export function hashOfText(text: string): number {
  let hash = SEED
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index))
  return hash
}

/** For each ASCII code, 1 unless it is a hex digit in lower case. */
const NOT_DIGIT = Uint8Array.from({ length: 128 }, (_, code) => +!/[0-9a-f]/.test(String.fromCharCode(code)))

/**
 * `undefined` unless it is 0x and whole bytes of hex in lower case. A regular expression would branch on each digit of
 * a hash, which no CPU can predict.
 */
export function hashOfHex(text: string): number | undefined {
  if (text.length % 2 || !text.startsWith('0x')) return undefined
  let hash = SEED
  let wrong = 0
  for (let index = 2; index < text.length; index += 2) {
    const high = text.charCodeAt(index)
    const low = text.charCodeAt(index + 1)
    wrong |= ((high | low) >> 7) | NOT_DIGIT[high & 127]! | NOT_DIGIT[low & 127]!
    hash = mix(hash, (high << 8) | low)
  }
  // An integer of 31 bits is the widest that engines return without allocating.
  return wrong ? undefined : hash >> 1
}

export function hashOfNumber(value: number): number {
  if ((value | 0) === value) return value
  // A NaN has many bit patterns.
  floats[0] = value || 0
  return mix(mix(SEED, halves[0]!), halves[1]!)
}

export function hashOfBigint(value: bigint): number {
  let hash = SEED
  for (let rest = value; rest !== 0n && rest !== -1n; rest >>= 64n) {
    words[0] = rest
    hash = mix(mix(hash, halves[0]!), halves[1]!)
  }
  return hash
}
