import type { AbiEvents, AbiItems, Arguments, EventLabel, Inputs, LooseArguments } from '../types/abi.js'
import type { AnyProcessor, ContractsOf, EventName, Indexer, ParamsOption } from '../types/index.js'
import type { Address, AnyCase, Hex, HexInput, Loose } from '../types/values.js'

/** An indexed string is given as its text, as a contract emits it. */
type AsEmitted<List extends readonly unknown[]> = {
  [I in keyof List]: List[I] extends { readonly type: 'string' } ? Omit<List[I], 'indexed'> : List[I]
}

type ArgumentsAmong<All, Name, Event = All> = Event extends unknown
  ? Name extends EventLabel<Event, All>
    ? AnyCase<Arguments<AsEmitted<Inputs<Event>>>>
    : never
  : never

type ArgumentsIn<Abi, Name> = unknown extends AbiItems<Abi> ? LooseArguments : ArgumentsAmong<AbiEvents<Abi>, Name>

/** What `'contract.Event'` is emitted with. */
export type EmittedArguments<P, Label> = string extends keyof ContractsOf<P>
  ? LooseArguments
  : {
      [Name in keyof ContractsOf<P> & string]: Label extends `${Name}.${infer Event}`
        ? ArgumentsIn<ContractsOf<P>[Name]['abi'], Event>
        : never
    }[keyof ContractsOf<P> & string]

export interface Emitter {
  /** Default: the contract's first address. A factory's child has no default. */
  readonly address?: HexInput
  /** For a contract that includes it. */
  readonly transaction?: {
    readonly from?: HexInput
    readonly to?: HexInput | null
    readonly value?: bigint
    readonly input?: HexInput
  }
}

/** An event by its name and arguments, or a raw log. */
export type MadeUpLog<P = AnyProcessor> = Emitter &
  (
    | { [Label in EventName<P>]: { readonly event: Label; readonly args: EmittedArguments<P, Label> } }[EventName<P>]
    | { readonly address: HexInput; readonly topics: readonly HexInput[]; readonly data: HexInput }
  )

export interface MinedBlock {
  number: number
  hash: Hex
  /** Seconds since 1970. */
  timestamp: number
}

export interface StubbedCall {
  address: Address
  args: readonly Loose[]
  blockNumber: number
}

/** By function name: a result, or a function that gives one. A function that throws is a revert. */
export type Reads = Record<string, ((call: StubbedCall) => unknown) | object | string | number | bigint | boolean>

export type TestOptions<P = AnyProcessor> = ParamsOption<P> & {
  /** What handlers' `read` gives. It is looked at anew for each call. */
  readonly reads?: Reads
  /** The number of the first block to be mined. Default: the highest `startBlock`, and at least 1. */
  readonly firstBlock?: number
}

/** Each call that changes the chain resolves with the new head once it is folded, and rejects if a handler fails. */
export interface ProcessorTest<P = AnyProcessor> extends Pick<Indexer<P>, 'db' | 'events' | 'readAll' | 'status'> {
  /** Mines a block with one event. */
  emit<Label extends EventName<P>>(
    event: Label,
    args: EmittedArguments<P, Label>,
    options?: Emitter & { readonly timestamp?: number },
  ): Promise<MinedBlock>
  /** Mines a block with these logs. By default it is 12 seconds after the last. */
  mine(logs?: readonly MadeUpLog<P>[], options?: { readonly timestamp?: number }): Promise<MinedBlock>
  mineEmpty(count: number): Promise<MinedBlock>
  /** Replaces the last `depth` blocks with `blocks`, and then with empty ones until the chain is as long as it was. */
  reorg(depth: number, blocks?: readonly (readonly MadeUpLog<P>[])[]): Promise<MinedBlock>
  /** Frees its memory. The process can exit without this. */
  close(): Promise<void>
}
