import type { CheckedContracts, Contracts, EventMap, RawLog } from './contracts.js'
import type { Changes, CheckedEntities, Entities, Entity, KeyInput, Row, RowInput } from './entities.js'
import type { RowQuery } from './query.js'
import type { Read } from './read.js'
import type { Loose } from './values.js'

/** A table as a handler has it: synchronous, and seeing its own writes. */
export interface HandlerTable<E extends Entity = Entity> {
  get(key: KeyInput<E>): Row<E> | undefined
  set(row: RowInput<E>): void
  /** Throws if there is no such row. */
  update(key: KeyInput<E>, changes: Changes<E>): void
  delete(key: KeyInput<E>): void
  list(query?: RowQuery<E>): Row<E>[]
}

export interface HandlerContext<E extends Entities = Entities> {
  readonly db: { readonly [Name in keyof E]: HandlerTable<E[Name]> }
  readonly read: Read
}

export type Handler<Event, E extends Entities = Entities> = (event: Event, context: HandlerContext<E>) => unknown

export type Handlers<C extends Contracts, E extends Entities> = {
  readonly [Label in keyof EventMap<C>]?: Handler<EventMap<C>[Label], E>
} & {
  /** Gets the logs that match a contract but that none of its events decodes. */
  readonly undecodable?: Handler<RawLog, E>
}

/** What to fetch, and how to fold it. */
export interface Processor<C extends Contracts = Contracts, E extends Entities = Entities> {
  readonly chainId: number
  readonly contracts: C
  readonly entities?: E
  /** How far back reads `at` a block reach beyond the undo window: all the way, or a number of blocks. */
  readonly history?: true | number
  readonly on?: object
}

/** A processor as it is written, with each part checked against the others. */
export interface ProcessorDefinition<C extends Contracts, E extends Entities> extends Processor<C, E> {
  readonly contracts: C & NoInfer<CheckedContracts<C>>
  readonly entities?: E & NoInfer<CheckedEntities<E>>
  readonly on?: NoInfer<Handlers<C, E>>
}

/** The default export of a processor module. */
export type AnyProcessor = Processor | ((params: Loose) => Processor)

/** What importing a processor module gives at run time, under a bundler plugin. */
export interface ProcessorReference {
  /** Always the newest build. */
  readonly url: string
  /** Only under a dev server: reports each new build. */
  onChange?(listener: (url: string) => void): () => void
}

type Resolved<P> = P extends (params: never) => infer Result ? Result : P

export type ContractsOf<P> = Resolved<P> extends { readonly contracts: infer C extends Contracts } ? C : Contracts

export type EntitiesOf<P> =
  Resolved<P> extends { readonly contracts: Contracts }
    ? 'entities' extends keyof Resolved<P>
      ? Extract<Resolved<P>['entities'], Entities>
      : Record<never, Entity>
    : Entities

export type EntityName<P> = keyof EntitiesOf<P> & string
export type EntityOf<P, Name> = Extract<EntitiesOf<P>[Name & keyof EntitiesOf<P>], Entity>

/** `RowOf<typeof processor, 'balance'>` */
export type RowOf<P, Name extends EntityName<P>> = Row<EntityOf<P, Name>>

export type EventName<P> = string extends keyof ContractsOf<P> ? string : keyof EventMap<ContractsOf<P>> & string

/** `EventOf<typeof processor, 'token.Transfer'>`, or any of its events. */
export type EventOf<P, Label = EventName<P>> = string extends keyof ContractsOf<P>
  ? EventMap<Contracts>[`${string}.${string}`]
  : EventMap<ContractsOf<P>>[Label & keyof EventMap<ContractsOf<P>>]
