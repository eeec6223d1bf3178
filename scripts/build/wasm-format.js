// The little of WebAssembly's binary format that the build needs: https://webassembly.github.io/spec/core/binary

const HEADER_BYTES = 8
const CUSTOM_SECTION = 0
const IMPORT_SECTION = 2
const EXPORT_SECTION = 7
const CODE_SECTION = 10
const FUNCTION_KIND = 0
const FUNCTION_NAMES = 1

/** Reads unsigned LEB128 numbers, and byte strings that begin with their length. */
function reader(bytes) {
  let at = 0
  function number() {
    let value = 0
    for (let shift = 0; ; shift += 7) {
      const byte = bytes.readUInt8(at++)
      value |= (byte & 0x7f) << shift
      if (byte < 0x80) return value
    }
  }
  function sized() {
    const length = number()
    at += length
    return bytes.subarray(at - length, at)
  }
  return { number, sized, isDone: () => at === bytes.length }
}

const encodeNumber = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...encodeNumber(value >>> 7)])
const encodeSized = (bytes) => [...encodeNumber(bytes.length), ...bytes]
const encodeText = (text) => encodeSized(Buffer.from(text))

/** The code of each function that the module defines. */
export function functionBodies(module) {
  const sections = reader(module.subarray(HEADER_BYTES))
  while (sections.number() !== CODE_SECTION) sections.sized()
  const code = reader(sections.sized())
  return Array.from({ length: code.number() }, code.sized)
}

/** Replaces each name of an import, of the module that it comes from, and of an export, by what `rename` gives. */
export function withRenamedLinks(module, rename) {
  const renamed = (section) => encodeText(rename(section.sized().toString()))
  function importEntry(section) {
    const names = [...renamed(section), ...renamed(section)]
    if (section.number() !== FUNCTION_KIND) throw new Error('The module imports something other than a function.')
    return [...names, FUNCTION_KIND, ...encodeNumber(section.number())]
  }
  const exportEntry = (section) => [...renamed(section), section.number(), ...encodeNumber(section.number())]
  const entryReaders = { [IMPORT_SECTION]: importEntry, [EXPORT_SECTION]: exportEntry }

  const parts = [module.subarray(0, HEADER_BYTES)]
  const sections = reader(module.subarray(HEADER_BYTES))
  while (!sections.isDone()) {
    const id = sections.number()
    let content = sections.sized()
    if (entryReaders[id]) {
      const section = reader(content)
      const entries = Array.from({ length: section.number() }, () => entryReaders[id](section))
      content = Buffer.from([...encodeNumber(entries.length), ...entries.flat()])
    }
    parts.push(Buffer.from([id, ...encodeNumber(content.length)]), content)
  }
  return Buffer.concat(parts)
}

/** Gives a module that has no names one for each function that it defines. */
export function withFunctionNames(module, names) {
  // Imported functions are numbered first.
  const imported = WebAssembly.Module.imports(new WebAssembly.Module(module)).filter(({ kind }) => kind === 'function')
  const entries = names.flatMap((name, index) => [...encodeNumber(imported.length + index), ...encodeText(name)])
  const section = [...encodeText('name'), FUNCTION_NAMES, ...encodeSized([...encodeNumber(names.length), ...entries])]
  return Buffer.concat([module, Buffer.from([CUSTOM_SECTION, ...encodeSized(section)])])
}
