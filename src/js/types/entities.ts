// The `entities` of a processor, and the types of their rows and keys.

import type { AbiTypeToPrimitiveType, SolidityBytes, SolidityInt } from 'abitype'
import type { AnyCase, Flat, Hex, Json, Loose, OneOrMany } from './values.js'

type IntegerType = Exclude<SolidityInt, 'int' | 'uint'>
type ScalarType = 'address' | 'bool' | 'string' | 'float64' | 'json' | SolidityBytes | IntegerType

/**
 * The type of a field: `address`, `bool`, `string`, `bytes`, `bytes1` to `bytes32`, `uint8` to `uint256`, `int8` to
 * `int256`, `float64` or `json`. Add `[]` for a list, and then `?` if the field may be absent. Integers of up to 48
 * bits are numbers, and wider ones are bigints.
 */
export type FieldType = `${ScalarType}${'' | '[]'}${'' | '?'}`

/** The declaration of one table of rows. */
export interface Entity {
  /** The field, or the fields, that identify a row. A key field cannot be optional or `json`. */
  readonly key: OneOrMany<string>
  /** The type of each field, as in `{ owner: 'address', amount: 'int256', note: 'string?' }`. */
  readonly fields: { readonly [name: string]: FieldType }
  /**
   * Lists of fields to filter or order by, as in `[['pool', 'amount']]`. A query that no index serves still works, by
   * looking at every row.
   */
  readonly indexes?: readonly (readonly string[])[]
}

/** A processor's tables, by name. A name may not start with `$`. */
export type Entities = { readonly [name: string]: Entity }

type OtherScalars = {
  bool: boolean
  string: string
  float64: number
  json: Json
}

/** The JavaScript type of a field that is declared as `Type`. */
type FieldValue<Type> = Type extends `${infer Present}?`
  ? FieldValue<Present>
  : Type extends `${infer Element}[]`
    ? FieldValue<Element>[]
    : Type extends IntegerType
      ? AbiTypeToPrimitiveType<Type>
      : Type extends 'address' | SolidityBytes
        ? Hex
        : OtherScalars[Type & keyof OtherScalars]

/** What can be written to such a field. Hex may be in any letter case, but JSON is kept as it is. */
type FieldInput<Type> = Type extends `json${string}` ? FieldValue<Type> : AnyCase<FieldValue<Type>>

type FieldName<E extends Entity> = keyof E['fields'] & string

/** The names of the fields whose declared type is one of `Types`. */
export type FieldsOfType<E extends Entity, Types> = {
  [Name in FieldName<E>]: Extract<E['fields'][Name], Types> extends never ? never : Name
}[FieldName<E>]

type OptionalField<E extends Entity> = FieldsOfType<E, `${string}?`>
type RequiredField<E extends Entity> = Exclude<FieldName<E>, OptionalField<E>>

/** The names of the fields that can be summed. */
export type NumericField<E extends Entity> = FieldsOfType<E, `${IntegerType | 'float64'}${'' | '?'}`>

/** Fields that are read as numbers, but whose sum can pass the safe integers. */
type OverflowingField<E extends Entity> = FieldsOfType<E, `${'u' | ''}int${32 | 40 | 48}${'' | '?'}`>

/** An integer sum is exact, so one that is not a safe integer is a bigint. */
export type Sum<E extends Entity, Field extends keyof Row<E>> =
  NonNullable<Row<E>[Field]> | (Field extends OverflowingField<E> ? bigint : never)

/** `Known` if the compiler can see the entity's fields, and `Otherwise` if it cannot. */
type IfKnown<E extends Entity, Known, Otherwise = Record<string, Loose>> = string extends keyof E['fields']
  ? Otherwise
  : Known

/** A row as it is read. An absent optional field is left out. */
export type Row<E extends Entity = Entity> = IfKnown<
  E,
  Flat<
    { [Name in RequiredField<E>]: FieldValue<E['fields'][Name]> } & {
      [Name in OptionalField<E>]?: FieldValue<E['fields'][Name]>
    }
  >
>

/**
 * A row as a handler writes it. Hex may be in any letter case, and `null` or `undefined` leaves an optional field out.
 */
export type RowInput<E extends Entity = Entity> = IfKnown<
  E,
  Flat<
    { readonly [Name in RequiredField<E>]: FieldInput<E['fields'][Name]> } & {
      readonly [Name in OptionalField<E>]?: FieldInput<E['fields'][Name]> | null | undefined
    }
  >
>

type KeyFields<E extends Entity> = E['key'] extends string ? readonly [E['key']] : E['key']

type KeyValues<E extends Entity, Names> = Names extends readonly [infer Only]
  ? FieldValue<E['fields'][Only & string]>
  : { -readonly [I in keyof Names]: FieldValue<E['fields'][Names[I] & string]> }

/** A key as it is read: the field's value, or an array where the key has several fields. */
export type Key<E extends Entity = Entity> = IfKnown<E, KeyValues<E, KeyFields<E>>, Loose>

/**
 * A key as a call takes it: the field's value, or an array where the key has several fields. Hex may be in any letter
 * case.
 */
export type KeyInput<E extends Entity = Entity> = IfKnown<E, AnyCase<Key<E>>, NonNullable<unknown>>

/** What `update` takes: any fields but the key's. */
export type Changes<E extends Entity = Entity> = IfKnown<E, Partial<Omit<RowInput<E>, KeyFields<E>[number]>>>

/** What `E` must also satisfy: keys and indexes name its own fields, and a key is never absent. */
export type CheckedEntities<E extends Entities> = {
  readonly [Name in keyof E]: {
    readonly [Key in keyof E[Name]]: Key extends 'key'
      ? OneOrMany<IfKnown<E[Name], RequiredField<E[Name]>, string>>
      : Key extends 'indexes'
        ? readonly (readonly FieldName<E[Name]>[])[]
        : Key extends keyof Entity
          ? unknown
          : never
  }
}
