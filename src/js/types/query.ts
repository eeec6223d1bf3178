// Queries for rows and events, and their answers.

import type { Entity, Row } from './entities.js'
import type { AnyCase, BlockNumberInput, HexInput, Loose, OneOrMany } from './values.js'

/** Tests of one field. If there are several, all must hold. */
export interface Operators<Value> {
  /** Equal to this value. `null` matches an absent field. */
  readonly eq?: Value
  /** Not equal to this value. It also matches an absent field, unless the value is `null`. */
  readonly ne?: Value
  /** Less than this value. It never matches an absent field. */
  readonly lt?: NonNullable<Value>
  /** Less than or equal to this value. It never matches an absent field. */
  readonly lte?: NonNullable<Value>
  /** Greater than this value. It never matches an absent field. */
  readonly gt?: NonNullable<Value>
  /** Greater than or equal to this value. It never matches an absent field. */
  readonly gte?: NonNullable<Value>
  /** Equal to one of these values. An empty list matches nothing. */
  readonly in?: readonly Value[]
}

/** `null` stands for an absent field. */
type Operand<Value> = AnyCase<Exclude<Value, undefined>> | (undefined extends Value ? null : never)

/**
 * Conditions by field, which must all hold: a value to equal, or operators, as in `{ owner, amount: { gt: 0n } }`.
 * `undefined` is an error, so a wallet that is not connected never selects every row.
 */
export type Where<Fields> = string extends keyof Fields
  ? { readonly [field: string]: Loose }
  : { readonly [Name in keyof Fields]?: Operand<Fields[Name]> | Operators<Operand<Fields[Name]>> } & {
      /** Matches if all of these conditions hold. */
      readonly and?: readonly Where<Fields>[]
      /** Matches if any of these conditions holds. An empty list matches nothing. */
      readonly or?: readonly Where<Fields>[]
    }

/** Ascending or descending order. */
export type Direction = 'asc' | 'desc'

/** The fields to sort by, in the order written. Ties are sorted by key, ascending. */
export type OrderBy<Fields> = { readonly [Name in keyof Fields]?: Direction }

/** Selects rows. */
export interface RowFilter<E extends Entity = Entity> {
  /**
   * Conditions that a row must meet, as in `{ amount: { gt: 0n } }`. Leave the key out to select every row; the value
   * `undefined` is an error.
   */
  readonly where?: Where<Row<E>> | undefined
}

/** Selects one page of an answer. */
export interface Paging {
  /**
   * The most items in the page, up to 100,000. Without it the answer has every match or the call fails; it is never cut
   * short.
   */
  readonly limit?: number | undefined
  /** The `next` of the page before. It names a place in the order, so it stays valid while the data changes. */
  readonly after?: string | undefined
}

/** Selects, sorts and pages rows. */
export interface RowQuery<E extends Entity = Entity> extends RowFilter<E>, Paging {
  /** The fields to sort by, in the order written, as in `{ amount: 'desc' }`. Default: by key, ascending. */
  readonly orderBy?: OrderBy<Row<E>> | undefined
}

/** Says when a read is answered. */
export interface Waiting {
  /**
   * `'synced'` holds the answer back until the indexer has caught up with the head. Default: answer from what is
   * indexed so far.
   */
  readonly wait?: 'synced' | undefined
}

/** Says when a read of rows is answered, and as of which block. */
export interface ReadOptions extends Waiting {
  /**
   * Answers as of the end of this block. It must be indexed, and either recent enough to be undone or within the
   * processor's `history`. Default: the last block folded.
   */
  readonly at?: BlockNumberInput | undefined
}

/** Says which block an answer is from. */
export interface AsOf {
  /** The block that the answer is as of, or null until the first block is folded. */
  block: number | null
  /**
   * Whether the indexer has caught up with the head. It is false while history is missing, or the indexer is stalled or
   * halted.
   */
  caughtUp: boolean
}

/** The answer to a query for rows. */
export interface RowPage<E extends Entity = Entity> extends AsOf {
  /** The rows that match, in the order asked for. */
  rows: Row<E>[]
  /** Pass this as `after` to get the next page. It is absent on the last page. */
  next?: string
}

/** Selects events. */
export interface EventFilter<Label, Event> {
  /** One event as `'contract.Event'`, or a list for any of them. Default: every event. */
  readonly event?: OneOrMany<Label> | undefined
  /** The address of the contract that emitted the event, or a list for any of them. Default: every address. */
  readonly address?: OneOrMany<HexInput>
  /** Conditions on arguments, indexed or not, as in `{ to: owner }`. Each selected event must have those arguments. */
  readonly where?:
    | Where<Event extends { args: infer Args } ? (Args extends unknown[] ? Loose : Args) : never>
    | undefined
}

/** Selects, sorts and pages events. */
export interface EventQuery<Label = string, Event = Loose> extends EventFilter<Label, Event>, Paging {
  /** The first block to look in. Default: the first that is indexed. */
  readonly fromBlock?: BlockNumberInput | undefined
  /** The last block to look in. Default: the last that is indexed. */
  readonly toBlock?: BlockNumberInput | undefined
  /** `'asc'`, the default, gives the oldest event first, and `'desc'` the newest. */
  readonly order?: Direction | undefined
}

/** The answer to a query for events. */
export interface EventPage<Event = Loose> extends AsOf {
  /** The events that match, in the order asked for. */
  events: Event[]
  /** Pass this as `after` to get the next page. It is absent on the last page. */
  next?: string
}
