/** Throw it to answer a call with a JSON-RPC error. */
export class RpcError extends Error {
  constructor(code, message, data) {
    super(message)
    Object.assign(this, { code, data })
  }
}

/** Throw it to answer the whole HTTP request. A WebSocket is sent the body alone. */
export class HttpReply {
  constructor({ status = 200, headers = {}, body = '' }) {
    Object.assign(this, { status, headers, body })
  }
}

/** Throw it to cut the connection with no answer. */
export class Hangup {}

/** Return it as a result that is already JSON, in strings or buffers. */
export class RawJson {
  constructor(...parts) {
    this.parts = parts
  }
}
