import { encodeAbiParameters, keccak256, toHex } from 'viem'

const TEXTS = ['', 'a', 'é😀', 'with "quotes" and \\', 'a\0b', 'long '.repeat(20)]

/** Makes events and values from `random`, a function from `seeded`. */
export function abiMaker(random) {
  const pick = (list) => list[random(list.length)]
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
  const hex = (size) => toHex(Uint8Array.from(times(size, () => random(256))))

  function parameter(depth) {
    const kind = random(depth > 0 ? 9 : 6)
    if (kind < 2) return { type: `${pick(['uint', 'int'])}${8 * (1 + random(32))}` }
    if (kind < 5) return { type: pick(['address', 'bool', 'string', 'bytes']) }
    if (kind === 5) return { type: `bytes${1 + random(32)}` }
    if (kind === 6) return { type: 'tuple', components: parameters(1 + random(3), depth - 1) }
    const element = parameter(depth - 1)
    return { ...element, type: `${element.type}[${pick(['', '', 1, 3])}]` }
  }

  function parameters(count, depth) {
    const named = random(4) > 0
    return times(count, (index) => ({ ...parameter(depth), name: named ? `p${index}` : '' }))
  }

  function integer(signed, bits) {
    const raw = pick([0n, -1n, 1n << BigInt(bits - 1), BigInt(hex(32)), BigInt(hex(32))])
    return signed ? BigInt.asIntN(bits, raw) : BigInt.asUintN(bits, raw)
  }

  function value({ type, components }) {
    const [, element, length] = type.match(/^(.*)\[(\d*)\]$/) ?? []
    if (element) return times(length ? Number(length) : random(4), () => value({ type: element, components }))
    if (components) return components.map(value)
    if (type === 'address') return hex(20)
    if (type === 'bool') return random(2) === 1
    if (type === 'string') return pick(TEXTS)
    if (type.startsWith('bytes')) return hex(Number(type.slice(5)) || random(70))
    return integer(type.startsWith('int'), Number(type.match(/\d+/)))
  }

  return {
    parameters,
    value,
    event(name) {
      let topics = 0
      const inputs = parameters(1 + random(5), 3).map((input) => ({ ...input, indexed: !random(3) && topics++ < 3 }))
      return { type: 'event', name, inputs }
    },
    /** The topics after the selector, and the data. */
    encode({ inputs }) {
      const topic = (input) =>
        /^(string|bytes)$|tuple|\[/.test(input.type) ? keccak256(hex(8)) : encodeAbiParameters([input], [value(input)])
      const plain = inputs.filter(({ indexed }) => !indexed)
      return {
        topics: inputs.filter(({ indexed }) => indexed).map(topic),
        data: encodeAbiParameters(plain, plain.map(value)),
      }
    },
  }
}
