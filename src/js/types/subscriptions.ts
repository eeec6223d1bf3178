import type { Entity, Key, Row } from './entities.js'
import type { EventFilter, RowFilter } from './query.js'
import type { Detach, Loose } from './values.js'

/** A number releases block B once the head is that far past it; `'final'` waits for settlement. */
export type Confirmations = number | 'final'

export interface EventSubscription<Label = string, Event = Loose> extends EventFilter<Label, Event> {
  /** `'now'` (the default), `'start'`, or the cursor of an earlier item. */
  readonly from?: 'start' | 'now' | (string & {}) | undefined
  readonly confirmations?: Confirmations | undefined
}

export type EventItem<Event = Loose> =
  { kind: 'events'; events: Event[]; cursor: string } | { kind: 'rolledBack'; forkPoint: number; cursor: string }

export interface RowSubscription<E extends Entity = Entity> extends RowFilter<E> {
  /** Begin with the rows that match already. */
  readonly seed?: boolean | undefined
  readonly confirmations?: Confirmations | undefined
}

export type RowItem<E extends Entity = Entity> =
  | { kind: 'seed'; at: 'origin'; rows: Row<E>[] }
  | { kind: 'changed'; block: number; puts: Row<E>[]; deletes: Key<E>[] }
  | { kind: 'rolledBack'; forkPoint: number; puts: Row<E>[]; deletes: Key<E>[] }

/** Svelte's store contract. The value is undefined until the first answer. */
export interface LiveStore<Value> {
  subscribe(run: (value: Value | undefined) => void): Detach
}
