/**
 * JavaScript source that evaluates to a copy of `value`. It runs in pages too, so it refers to nothing outside itself.
 * A function loses what it closed over.
 */
export function toSource(value) {
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'string') return JSON.stringify(value)
  if (typeof value === 'function') {
    const text = String(value)
    const isMethod = !/^(async\s*)?(function\b|\(|[\w$]+\s*=>)/.test(text)
    return isMethod ? `Object.values({${text}})[0]` : `(${text})`
  }
  if (Object.is(value, -0)) return '-0'
  if (value === null || typeof value !== 'object') return String(value)
  if (Symbol.for('source') in value) return `(${value[Symbol.for('source')]})`
  if (Array.isArray(value)) return `[${Array.from(value, toSource)}]`
  if (value instanceof Uint8Array) return `new Uint8Array([${value}])`
  if (value instanceof Map || value instanceof Set) return `new ${value.constructor.name}(${toSource([...value])})`
  if (value instanceof URL) return `new URL(${toSource(value.href)})`
  if (value instanceof Error) {
    const { name, code, stack, cause } = value
    const fields = { ...value, name, code, stack: `${name}: ${value.message}\n${stack}`, cause }
    return `Object.assign(new Error(${toSource(value.message)}),${toSource(fields)})`
  }
  return `{${Object.entries(value).map(([key, item]) => `[${JSON.stringify(key)}]:${toSource(item)}`)}}`
}

/** An expression to evaluate on the other side, with values written into it: js`(params) => ${processor}`. */
export const js = (texts, ...values) => ({ [Symbol.for('source')]: String.raw(texts, ...values.map(toSource)) })

export const isSource = (value) => Symbol.for('source') in Object(value)

/** Vitest rewrites `import()` in the functions of a test file to this name. */
export const importShim = 'const __vite_ssr_dynamic_import__ = (url) => import(url);'

/** An expression whose promise gives, as source, what `fn(...args)` returned or threw. */
export const callSource = (fn, args) => `(async () => {
  ${importShim}
  const toSource = ${toSource}
  try {
    return toSource({ value: await ${toSource(fn)}(...${toSource(args)}) })
  } catch (error) {
    return toSource({ error })
  }
})()`

/** Returns or throws what a `callSource` expression gave. */
export function settle(source) {
  const outcome = new Function(`return ${source}`)()
  if ('error' in outcome) throw outcome.error
  return outcome.value
}
