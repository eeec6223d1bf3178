// What a sample in the manual may use without declaring it.

import type { EventOf, Indexer, RowOf } from 'tabfold'
import type { EIP1193Provider, erc20Abi, PublicClient } from 'viem'
import type token from '../../target/samples/README/token.processor'

declare global {
  const connect: typeof import('tabfold').connect
  const processor: typeof token
  const indexer: Indexer<typeof token>
  const owner: `0x${string}`
  const hash: `0x${string}`
  const rpc: string
  const client: PublicClient
  const abi: typeof erc20Abi
  const address: `0x${string}`
  const id: string
  const to: `0x${string}`
  const value: bigint
  const view: Map<string, RowOf<typeof token, 'balance'>>
  let saved: string | undefined
  function render(...values: unknown[]): void
  function show(error: Error): void
  function append(events: EventOf<typeof token>[]): void
  function dropAbove(block: number): void
  function setBalance(amount: bigint): void
  function setIncoming(amount: bigint): void

  interface Window {
    ethereum: EIP1193Provider
  }
}
