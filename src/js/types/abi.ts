import type { AbiParameter, AbiParameterToPrimitiveType, ParseAbi } from 'abitype'
import type { Flat, Hex, Loose, Lowered } from './values.js'

/** A JSON ABI (parsed or not), human-readable signatures, or a compiler artifact that has either. */
export type AbiInput = string | readonly (object | string)[] | { readonly abi: string | readonly (object | string)[] }

/** The union of an ABI's items, or `unknown` if the compiler cannot see them. */
export type AbiItems<A> = A extends { readonly abi: infer Inner }
  ? AbiItems<Inner>
  : A extends readonly string[]
    ? AbiItems<Extract<ParseAbi<A>, readonly object[]>>
    : A extends readonly (infer Item)[]
      ? string extends Extract<Item, { readonly name: unknown }>['name']
        ? unknown
        : Item
      : unknown

export type AbiEvents<A> = Extract<AbiItems<A>, { readonly type: 'event' }>

export type Inputs<Item> = Item extends { readonly inputs: infer List extends readonly unknown[] } ? List : readonly []

export type ItemName<Item> = Item extends { readonly name: infer Name extends string } ? Name : never

type CanonicalType<P> = P extends { readonly type: `tuple${infer Suffix}`; readonly components: infer List }
  ? `(${CanonicalTypes<List>})${Suffix}`
  : P extends { readonly type: infer Type extends string }
    ? Type
    : never

type CanonicalTypes<List> = List extends readonly [infer First, ...infer Rest]
  ? `${CanonicalType<First>}${Rest extends readonly [] ? '' : ','}${CanonicalTypes<Rest>}`
  : ''

type Signature<Event> = Event extends unknown ? `${ItemName<Event>}(${CanonicalTypes<Inputs<Event>>})` : never

/** What `Event` may be called among `All`: its signature, and its bare name unless that is overloaded. */
export type EventLabel<Event, All> = Event extends unknown
  ? Signature<Extract<All, { readonly name: ItemName<Event> }>> extends Signature<Event>
    ? ItemName<Event> | Signature<Event>
    : Signature<Event>
  : never

export type ParameterValue<P> = P extends AbiParameter ? Lowered<AbiParameterToPrimitiveType<P>> : unknown

/** A topic has room for one word, so it holds only the hash of these. */
type HashedType = 'string' | 'bytes' | 'tuple' | `${string}]`

export type ArgumentValue<P> = P extends { readonly indexed: true; readonly type: HashedType } ? Hex : ParameterValue<P>

/** The parameters that have a name, by that name. */
type NamedArguments<P> = { -readonly [Each in P as Exclude<ItemName<Each>, ''>]: ArgumentValue<Each> }

type Unnamed<P> = P extends { readonly name: infer Name } ? (Name extends '' ? P : never) : P

/** An event's `args`: an object, or an array where a parameter has no name. */
export type Arguments<List extends readonly unknown[]> = [Unnamed<List[number]>] extends [never]
  ? Flat<NamedArguments<List[number]>>
  : { -readonly [I in keyof List]: ArgumentValue<List[I]> }

export type LooseArguments = Record<string, Loose>
