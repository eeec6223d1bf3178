import type { Connected, ErrorCode, Message, Request } from '../protocol.js'
import { failure, TabfoldError } from './error.js'
import { decode, encode } from './json.js'
import type { Dial, Link, Loss } from './link.js'

/** How many crashes or failed starts a call waits out. */
const MAX_STRIKES = 5
/** A link that lasted this long ends the back-off. */
const STABLE_MS = 10_000

/** A call or a subscription: it lasts until it is dropped, over as many links as that takes. */
export interface Exchange {
  /** Encoded. Asked for again on each link. */
  request(): string
  reply(value: unknown): void
  item?(value: unknown): void
  /** That is the end of it, unless it is a live query: those are only suspended. */
  fail(error: TabfoldError): void
  /** Its link was lost after it was sent. To be sent again, it returns nothing. */
  interrupted?(cause: TabfoldError): TabfoldError | undefined
  /** The session was closed on purpose. Absent: that is a failure. */
  end?(): void
}

/** What makes a session an attachment to one indexer. */
export interface Attachment {
  /** The encoded `connect`. */
  request(reattach: boolean, recovering: boolean): string
  connected(connected: Connected): void
  /** The link was lost, and another is on its way. */
  troubled(error: TabfoldError): void
  ended(error: TabfoldError): void
  wallet(wallet: number, request: string): Promise<string>
}

/** Requests and their answers, kept going across the loss of a worker. */
export class Session {
  /** The chain's head, as far as this tab has been told. */
  head: number | null = null
  #dial: Dial
  #attachment: Attachment | undefined
  #link: Link | undefined
  #open = false
  #started = false
  #sending = false
  #lastId = 0
  #connectId = 0
  #exchanges = new Map<number, Exchange & { strikes?: number }>()
  #indexer: string | undefined
  #attached = false
  #recovering = false
  #losses = 0
  #dialledAt = 0
  #retry: ReturnType<typeof setTimeout> | undefined
  #ended: TabfoldError | undefined

  /** Dials at once, so that the worker starts while the caller prepares for `start`. */
  constructor(dial: Dial, indexer?: string) {
    this.#dial = dial
    this.#indexer = indexer
    this.#redial()
  }

  get ended(): boolean {
    return !!this.#ended
  }

  start(attachment?: Attachment): void {
    this.#attachment = attachment
    this.#started = true
    if (this.#ended) attachment?.ended(this.#ended)
    this.#flush()
  }

  /** Returns the exchange's id. Throws if its request cannot be encoded. */
  begin(exchange: Exchange): number {
    const request = exchange.request()
    const id = ++this.#lastId
    const ended = this.#ended
    if (ended) queueMicrotask(() => exchange.fail(ended))
    else this.#exchanges.set(id, exchange)
    this.#send(id, request)
    return id
  }

  cancel(subscription: number): void {
    if (this.#exchanges.delete(subscription)) this.tell({ op: 'cancel', subscription })
  }

  /** A request with no answer. It concerns the present link alone. */
  tell(request: Request, bulk = ''): void {
    this.#send(++this.#lastId, `${JSON.stringify(request)}\n${bulk}`)
  }

  /** `code` is for a request that is not plain data. One that is not `repeatable` is never sent twice. */
  call<Value>(request: Request, code: ErrorCode = 'INVALID_QUERY', repeatable = true): Promise<Value> {
    const doubt = ({ message }: TabfoldError) =>
      failure('WORKER_FAILED', `${request.op} may or may not have happened: check, and call again. ${message}`, true)
    return this.ask(() => encode(request, code), repeatable ? undefined : doubt)
  }

  /** As `call`, for a caller that encodes its own request. */
  ask<Value>(encoded: () => string, interrupted?: Exchange['interrupted']): Promise<Value> {
    return new Promise((reply, fail) => {
      const text = encoded()
      this.begin({ request: () => text, reply: reply as Exchange['reply'], fail, interrupted })
    })
  }

  close(): void {
    this.#end(failure('CLOSED', 'This indexer was closed. Call connect again.'))
  }

  #send(id: number, request: string): void {
    if (this.#sending) this.#link?.send(`{"id":${id},${request.slice(1)}`)
  }

  #redial(): void {
    this.#dialledAt = performance.now()
    this.#link = this.#dial(
      {
        open: () => {
          this.#open = true
          this.#flush()
        },
        frame: (text) => {
          const link = this.#link
          for (const message of decode(text) as Message[]) if (this.#link === link) this.#take(message)
        },
        lost: (loss, error) => this.#lose(loss, error),
      },
      this.#indexer,
    )
  }

  #flush(): void {
    if (!this.#open || !this.#started) return
    this.#sending = true
    if (this.#attachment) {
      this.#connectId = ++this.#lastId
      this.#send(this.#connectId, this.#attachment.request(this.#attached, this.#recovering))
    }
    for (const [id, exchange] of this.#exchanges) this.#send(id, exchange.request())
  }

  #take(message: Message): void {
    if (message.type === 'wallet') {
      const link = this.#link
      this.#attachment?.wallet(message.wallet, message.request).then((response) => {
        if (this.#link === link) this.tell({ op: 'walletReply', call: message.call }, response)
      })
    } else if (message.type === 'closed') {
      this.#lose('detached', new TabfoldError(message.error))
    } else if (message.id === this.#connectId) {
      if ('error' in message) this.#refused(new TabfoldError(message.error))
      else this.#connected(message.value as Connected)
    } else {
      const exchange = this.#exchanges.get(message.id)
      if (message.type === 'failed' || !exchange?.item) this.#exchanges.delete(message.id)
      if ('error' in message) exchange?.fail(new TabfoldError(message.error))
      else exchange?.[message.type]?.(message.value)
    }
  }

  #connected(connected: Connected): void {
    if (connected.id !== (this.#indexer ?? connected.id)) {
      this.#end(failure('WRONG_CHAIN', 'The endpoint is now on another chain. Pass chainId to connect.'))
      return
    }
    this.#indexer = connected.id
    this.#attached = true
    this.#recovering = false
    this.#attachment?.connected(connected)
  }

  #refused(error: TabfoldError): void {
    this.#lose(error.code === 'WRITER_REPLACED' ? 'detached' : 'unreachable', error)
  }

  #hangUp(): void {
    clearTimeout(this.#retry)
    this.#link?.close()
    this.#link = undefined
    this.#open = this.#sending = false
  }

  #lose(loss: Loss, error: TabfoldError): void {
    const sent = this.#sending
    const serious = loss === 'crashed' || loss === 'unreachable'
    if (performance.now() - this.#dialledAt > STABLE_MS && this.#attached) this.#losses = 0
    // A first `connect` has a caller to tell, who is better served by the cause than by a wait.
    // But a worker that is killed as it starts looks like one that cannot load.
    const refused = loss === 'unreachable' && error.code !== 'WORKER_FAILED'
    const hopeless = !this.#attached && (refused || this.#losses + 1 >= MAX_STRIKES * (serious ? 1 : 4))
    if (!error.retryable || hopeless) {
      this.#end(error)
      return
    }
    this.#hangUp()
    this.#recovering ||= loss === 'died' || loss === 'crashed'
    const wait = this.#losses && Math.min(100 * 2 ** this.#losses, serious ? 8000 : 500)
    this.#losses++
    this.#retry = setTimeout(() => this.#redial(), wait)

    for (const [id, exchange] of [...this.#exchanges]) {
      if (serious && !exchange.item) exchange.strikes = (exchange.strikes ?? 0) + 1
      const verdict = exchange.strikes === MAX_STRIKES ? error : sent && exchange.interrupted?.(error)
      if (verdict && this.#exchanges.delete(id)) exchange.fail(verdict)
    }
    if (this.#attached && !this.#ended) this.#attachment?.troubled(error)
  }

  #end(error: TabfoldError): void {
    if (this.#ended) return
    this.#ended = error
    this.#hangUp()
    this.#attachment?.ended(error)
    for (const [id, exchange] of this.#exchanges) {
      this.#exchanges.delete(id)
      if (error.code === 'CLOSED' && exchange.end) exchange.end()
      else exchange.fail(error)
    }
  }
}
