import type { AnyProcessor, ProcessorReference } from './processor.js'
import type { AnyCase, Loose, OneOrMany } from './values.js'

/** A wallet, a viem client, or anything else with an EIP-1193 `request`. */
export interface Provider {
  request(call: Loose): Promise<unknown>
  on?(event: Loose, listener: Loose): unknown
  removeListener?(event: Loose, listener: Loose): unknown
}

export type Endpoint = string | URL | { readonly url: string; readonly headers?: Record<string, string> } | Provider

/** An import under a bundler plugin, the URL of a self-contained module, or a plain `{ chainId, contracts }`. */
export type ProcessorInput<P = AnyProcessor> = P | string | URL | ProcessorReference

export type Promotion = 'on-catch-up' | 'immediate' | 'manual'

export interface IndexerOptions {
  /** With the chain id and `params`, identifies the indexer and its database. */
  readonly name: string
  /** Needed only with no processor. */
  readonly chainId?: number | undefined
  /** In order of preference. Absent: nothing is fetched, and stored state is served. */
  readonly rpc?: OneOrMany<Endpoint> | undefined
  /** Milliseconds between looks at the head. The default follows the chain's block time. */
  readonly pollInterval?: number | undefined
  /** The depth at which a block is settled. Default: the node's `finalized` block, or a safe depth. */
  readonly finality?: number | undefined
  /** When a successor starts to answer reads. Default: `'on-catch-up'`. */
  readonly promotion?: Promotion | undefined
  /** Default: 4 generations and 3 streams. */
  readonly caps?: { readonly generations?: number; readonly streams?: number } | undefined
  /** Default: `'when-full'`. */
  readonly reclaim?: 'when-full' | 'manual' | undefined
  /** URLs of a published seed, tried in order. */
  readonly seed?: OneOrMany<string | URL> | undefined
  /** Shows handlers' console output in this tab. Default: only under a dev server. */
  readonly console?: boolean | undefined
}

export type ParamsOption<P> = [P] extends [() => unknown]
  ? { readonly params?: object | undefined }
  : [P] extends [(params: infer Params) => unknown]
    ? { readonly params: AnyCase<Params> }
    : { readonly params?: object | undefined }

export type ConnectOptions<P = AnyProcessor> = IndexerOptions & {
  readonly processor?: ProcessorInput<P> | undefined
} & NoInfer<ParamsOption<P>>
