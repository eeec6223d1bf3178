// What a sample in the manual may use without declaring it.

import type { Indexer } from 'tabfold'
import type { EIP1193Provider } from 'viem'
import type token from '../../target/samples/README/token.processor'

declare global {
  const connect: typeof import('tabfold').connect
  const processor: typeof token
  const indexer: Indexer<typeof token>
  const owner: `0x${string}`
  const hash: `0x${string}`
  function render(...values: unknown[]): void

  interface Window {
    ethereum: EIP1193Provider
  }
}
