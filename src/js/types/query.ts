import type { Entity, Row } from './entities.js'
import type { AnyCase, BlockNumberInput, HexInput, Loose, OneOrMany } from './values.js'

/** Several operators on one field must all hold. */
export interface Operators<Value> {
  readonly eq?: Value
  readonly ne?: Value
  readonly lt?: NonNullable<Value>
  readonly lte?: NonNullable<Value>
  readonly gt?: NonNullable<Value>
  readonly gte?: NonNullable<Value>
  /** An empty list matches nothing. */
  readonly in?: readonly Value[]
}

/** `null` stands for an absent field. */
type Operand<Value> = AnyCase<Exclude<Value, undefined>> | (undefined extends Value ? null : never)

export type Where<Fields> = string extends keyof Fields
  ? { readonly [field: string]: Loose }
  : { readonly [Name in keyof Fields]?: Operand<Fields[Name]> | Operators<Operand<Fields[Name]>> } & {
      readonly and?: readonly Where<Fields>[]
      readonly or?: readonly Where<Fields>[]
    }

export type Direction = 'asc' | 'desc'

/** Ranks fields in the order written, then by key. */
export type OrderBy<Fields> = { readonly [Name in keyof Fields]?: Direction }

export interface RowFilter<E extends Entity = Entity> {
  readonly where?: Where<Row<E>> | undefined
}

export interface Paging {
  /** Absent: the answer is whole or an error, never cut. */
  readonly limit?: number | undefined
  /** The `next` of the page before. */
  readonly after?: string | undefined
}

export interface RowQuery<E extends Entity = Entity> extends RowFilter<E>, Paging {
  readonly orderBy?: OrderBy<Row<E>> | undefined
}

export interface Waiting {
  /** Answer only once the indexer has caught up with the head. */
  readonly wait?: 'synced' | undefined
}

export interface ReadOptions extends Waiting {
  /** Answer as of the end of this block. */
  readonly at?: BlockNumberInput | undefined
}

/** Where on the chain an answer stands. */
export interface AsOf {
  /** Null until the first block is folded. */
  block: number | null
  /** False while history is still missing. */
  caughtUp: boolean
}

export interface RowPage<E extends Entity = Entity> extends AsOf {
  rows: Row<E>[]
  /** Absent on the last page. */
  next?: string
}

export interface EventFilter<Label, Event> {
  /** As `'contract.Event'`; a list is any of them. Absent: every event. */
  readonly event?: OneOrMany<Label> | undefined
  /** The contract that emitted it; a list is any of them. */
  readonly address?: OneOrMany<HexInput>
  /** On arguments that each of the events has. */
  readonly where?:
    | Where<Event extends { args: infer Args } ? (Args extends unknown[] ? Loose : Args) : never>
    | undefined
}

export interface EventQuery<Label = string, Event = Loose> extends EventFilter<Label, Event>, Paging {
  readonly fromBlock?: BlockNumberInput | undefined
  readonly toBlock?: BlockNumberInput | undefined
  readonly order?: Direction | undefined
}

export interface EventPage<Event = Loose> extends AsOf {
  events: Event[]
  /** Absent on the last page. */
  next?: string
}
