import type {
  AbiEvents,
  AbiInput,
  AbiItems,
  Arguments,
  ArgumentValue,
  EventLabel,
  Inputs,
  ItemName,
  LooseArguments,
} from './abi.js'
import type { Address, AnyCase, BlockNumberInput, Exact, Flat, Hex, HexInput, OneOrMany } from './values.js'

/** The addresses that another contract's event announces in one of its arguments. */
export interface Factory {
  /** As `'contract.Event'`. */
  readonly factory: string
  readonly arg: string
}

export type Include = 'timestamp' | 'transaction'

export interface Contract {
  readonly abi: AbiInput
  /** Absent: any address. */
  readonly address?: OneOrMany<HexInput> | Factory
  /** Inclusive. `behindHead` is resolved once and stored. */
  readonly startBlock: BlockNumberInput | { readonly behindHead: number }
  /** Inclusive. */
  readonly endBlock?: BlockNumberInput
  /** Absent: every event of the ABI. A list of filters means either, and a list as a value any-of. */
  readonly events?: { readonly [event: string]: true | OneOrMany<object> | undefined }
  readonly include?: OneOrMany<Include>
}

export type Contracts = { readonly [name: string]: Contract }

export interface LogPosition {
  blockNumber: number
  blockHash: Hex
  transactionHash: Hex
  transactionIndex: number
  logIndex: number
}

export interface RawLog extends LogPosition {
  address: Address
  topics: Hex[]
  data: Hex
}

export interface IncludedTransaction {
  from: Address
  /** Null where the transaction created a contract. */
  to: Address | null
  value: bigint
  input: Hex
}

interface Includable {
  /** Seconds since 1970. */
  timestamp: number
  transaction: IncludedTransaction
}

type Included<C> = C extends { readonly include: OneOrMany<infer Names extends Include> }
  ? Pick<Includable, Names>
  : 'include' extends keyof C
    ? Partial<Includable>
    : unknown

type Decoded<ContractName, C, Name, Args> = Flat<
  { name: Name; contract: ContractName; address: Address; args: Args } & LogPosition & Included<C>
>

type Selected<C extends Contract, All, Event = All> = Event extends unknown
  ? C extends { readonly events: infer Selection }
    ? [EventLabel<Event, All> & keyof Selection] extends [never]
      ? never
      : Event
    : Event
  : never

type Entry<Name extends string, C, All, Event> = Event extends unknown
  ? { label: `${Name}.${EventLabel<Event, All>}`; event: Decoded<Name, C, ItemName<Event>, Arguments<Inputs<Event>>> }
  : never

type Entries<Name extends string, C extends Contract> =
  unknown extends AbiItems<C['abi']>
    ? { label: `${Name}.${string}`; event: Decoded<Name, C, string, LooseArguments> }
    : Entry<Name, C, AbiEvents<C['abi']>, Selected<C, AbiEvents<C['abi']>>>

/** Every fetched event, by `'contract.Event'` and by `'contract.Event(types)'`. */
export type EventMap<C extends Contracts> = {
  [Each in { [Name in keyof C & string]: Entries<Name, C[Name]> }[keyof C & string] as Each['label']]: Each['event']
}

type Position<I> = I extends `${infer N extends number}` ? N : never

/** An indexed string is given as its text, and an indexed array or tuple as its hash. */
type FilterValue<P> = P extends { readonly type: 'string' } ? string : AnyCase<ArgumentValue<P>>

/** The indexed arguments, by name or by position. */
type Filter<Event, List = Inputs<Event>> = {
  readonly [I in keyof List & `${number}` as List[I] extends { readonly indexed: true }
    ? Position<I> | Exclude<ItemName<List[I]>, ''>
    : never]?: OneOrMany<FilterValue<List[I]>>
}

/** A disconnected wallet must never mean "everyone", so a filter's values may not be undefined. */
type CheckedFilter<Given, Known> = Given extends readonly unknown[]
  ? { readonly [I in keyof Given]: CheckedFilter<Given[I], Known> }
  : Given extends object
    ? Known & { readonly [Name in keyof Given]: Name extends keyof Known ? NonNullable<Known[Name]> : never }
    : true

type CheckedSelection<Given, All> = Exact<
  Given,
  {
    readonly [Event in All as EventLabel<Event, All>]?: CheckedFilter<
      Given[EventLabel<Event, All> & keyof Given],
      Filter<Event>
    >
  }
>

type AddressArguments<Event> = Event extends { args: infer Args }
  ? { [Name in keyof Args & string]: Args[Name] extends Hex ? Name : never }[keyof Args & string]
  : never

type CheckedFactory<Label, Events> = Label extends keyof Events
  ? { readonly arg: AddressArguments<Events[Label]> }
  : { readonly factory: keyof Events }

/** What `C` must also satisfy, given its own ABIs: known keys, events, indexed arguments and factories. */
export type CheckedContracts<C extends Contracts> = {
  readonly [Name in keyof C]: {
    readonly [Key in keyof C[Name]]: Key extends 'events'
      ? unknown extends AbiItems<C[Name]['abi']>
        ? unknown
        : CheckedSelection<C[Name][Key], AbiEvents<C[Name]['abi']>>
      : Key extends keyof Contract
        ? C[Name][Key] extends Factory
          ? CheckedFactory<C[Name][Key]['factory'], EventMap<C>>
          : unknown
        : never
  }
}
