import { toEventSelector } from 'viem'

// viem's encoder would take minutes over millions of logs. Its decoder checks this one, in every viem loop.

const word = (value) => BigInt.asUintN(256, BigInt(value)).toString(16).padStart(64, '0')

function tail(value) {
  if (Array.isArray(value)) return word(value.length) + value.map(word).join('')
  const digits = Buffer.from(value).toString('hex')
  return word(digits.length / 2) + digits.padEnd(Math.ceil(digits.length / 64) * 64, '0')
}

const selectors = new Map()

/** The topics and data of an event whose parameters are single words, strings or lists of words. */
export function encode(event, args) {
  if (!selectors.has(event)) selectors.set(event, toEventSelector(event))
  const topics = [selectors.get(event)]
  const headBytes = 32 * event.inputs.filter(({ indexed }) => !indexed).length
  let [heads, tails] = ['', '']
  for (const { name, type, indexed } of event.inputs) {
    if (indexed) topics.push(`0x${word(args[name])}`)
    else if (type === 'string' || type.endsWith('[]')) {
      heads += word(headBytes + tails.length / 2)
      tails += tail(args[name])
    } else heads += word(args[name])
  }
  return { topics, data: `0x${heads}${tails}` }
}
