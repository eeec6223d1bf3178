/** A download that brings nothing for this long has failed. */
const IDLE_MS = 10_000
/** For a file of a seed that is known to exist: giving up on one leaves all the rest to the node. */
const RETRY_DELAYS = [250, 1000]

/** Why another try would not help. */
class Refusal extends Error {}

/**
 * Gets a file of a seed, or with no `sha256` its manifest. Rejects with words that follow the file's name.
 * `fetch`'s own `integrity` would hold a body of any size before it answers, and would not say what was wrong.
 */
export async function download(url: string, sha256: string | undefined, most: number, get = fetch) {
  for (const delay of [...(sha256 ? RETRY_DELAYS : []), undefined]) {
    try {
      // Files go to the database, so a copy in the HTTP cache would only double what is stored.
      const bytes = await read((signal) => get(url, { signal, cache: sha256 ? 'no-store' : 'no-cache' }), most)
      if (sha256 && sha256 !== (await hashOf(bytes))) throw new Refusal('does not match its hash. Publish it again.')
      return bytes
    } catch (error) {
      if (error instanceof Refusal) throw error.message
      // Other errors may quote the URL, and so a key.
      const cause = typeof error === 'string' ? error : 'no answer, or no CORS header'
      if (!delay) throw `could not be downloaded (${cause}). Check that it is served there.`
      await new Promise((resume) => setTimeout(resume, delay))
    }
  }
}

async function read(start: (signal: AbortSignal) => Promise<Response>, most: number) {
  const request = new AbortController()
  const watch = () => setTimeout(() => request.abort(), IDLE_MS)
  let idle = watch()
  try {
    const { ok, status, body } = await start(request.signal)
    if (status === 429 || status >= 500) throw `HTTP ${status}`
    if (!ok || !body)
      throw new Refusal(`is not there (HTTP ${status}). Publish the folder that \`tabfold seed\` wrote.`)
    const bytes = new Uint8Array(most)
    for (let reader = body.getReader(), length = 0; ; ) {
      const { value } = await reader.read()
      if (!value) return bytes.subarray(0, length)
      if (length + value.length > most) throw new Refusal(`is larger than ${most} bytes. Publish it again.`)
      bytes.set(value, length)
      length += value.length
      clearTimeout(idle)
      idle = watch()
    }
  } finally {
    clearTimeout(idle)
    request.abort()
  }
}

async function hashOf(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  if (!crypto.subtle) throw new Refusal('cannot be checked outside a secure context. Serve the page over HTTPS.')
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes))
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('')
}
