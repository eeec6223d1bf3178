// Sends a batch of logs that the app has pushed.

import { failure } from '../error.js'
import type { PushResult, Request } from '../protocol.js'
import type { Batch } from '../types/index.js'
import { encode } from './json.js'
import type { Session } from './session.js'

/** The logs follow the request on a line of their own, so that the core parses them as it does a node's answer. */
export async function pushBatch(session: Session, given: Batch): Promise<PushResult> {
  const { logs, ...batch } = given ?? {}
  const request: Request = { op: 'push', batch }
  return session.callEncoded(() => `${encode(request, 'INVALID_BATCH')}\n${encodeLogs(logs)}`)
}

function encodeLogs(logs: unknown): string {
  let details: ErrorOptions | undefined
  try {
    // Each log is copied, because a replacer function for `stringify` would be several times as slow.
    if (Array.isArray(logs)) return JSON.stringify(logs.map(plainLog))
  } catch (cause) {
    details = { cause }
  }
  throw failure('INVALID_BATCH', 'logs must be an array of logs, as eth_getLogs gives them.', details)
}

/** Undoes what viem does to a log: it turns quantities into bigints, and adds objects such as `args`. */
function plainLog(log: Record<string, unknown>) {
  const copy = { ...log }
  for (const name in copy) {
    if (typeof copy[name] === 'bigint') copy[name] = Number(copy[name])
    else if (typeof copy[name] === 'object' && name !== 'topics') copy[name] = undefined
  }
  return copy
}
