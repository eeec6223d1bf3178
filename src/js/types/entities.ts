import type { AbiTypeToPrimitiveType, SolidityBytes, SolidityInt } from 'abitype'
import type { AnyCase, Flat, Hex, Json, Loose, OneOrMany } from './values.js'

type IntegerType = Exclude<SolidityInt, 'int' | 'uint'>
type ScalarType = 'address' | 'bool' | 'string' | 'float64' | 'json' | SolidityBytes | IntegerType

/** A scalar type, then `[]` for a list, then `?` if the field may be absent. */
export type FieldType = `${ScalarType}${'' | '[]'}${'' | '?'}`

export interface Entity {
  readonly key: OneOrMany<string>
  readonly fields: { readonly [name: string]: FieldType }
  readonly indexes?: readonly (readonly string[])[]
}

export type Entities = { readonly [name: string]: Entity }

type FieldValue<Type> = Type extends `${infer Present}?`
  ? FieldValue<Present>
  : Type extends `${infer Element}[]`
    ? FieldValue<Element>[]
    : Type extends IntegerType
      ? AbiTypeToPrimitiveType<Type>
      : Type extends 'address' | SolidityBytes
        ? Hex
        : { bool: boolean; string: string; float64: number; json: Json }[Type &
            ('bool' | 'string' | 'float64' | 'json')]

type FieldInput<Type> = Type extends `json${string}` ? FieldValue<Type> : AnyCase<FieldValue<Type>>

type FieldName<E extends Entity> = keyof E['fields'] & string

/** The names of the fields whose declared type is one of `Types`. */
export type FieldsOfType<E extends Entity, Types> = {
  [Name in FieldName<E>]: Extract<E['fields'][Name], Types> extends never ? never : Name
}[FieldName<E>]

type OptionalField<E extends Entity> = FieldsOfType<E, `${string}?`>
type RequiredField<E extends Entity> = Exclude<FieldName<E>, OptionalField<E>>

export type NumericField<E extends Entity> = FieldsOfType<E, `${IntegerType | 'float64'}${'' | '?'}`>

/** Fields that are read as numbers, but whose sum can pass the safe integers. */
type OverflowingField<E extends Entity> = FieldsOfType<E, `${'u' | ''}int${32 | 40 | 48}${'' | '?'}`>

/** An integer sum is exact, so one that is not a safe integer is a bigint. */
export type Sum<E extends Entity, Field extends keyof Row<E>> =
  NonNullable<Row<E>[Field]> | (Field extends OverflowingField<E> ? bigint : never)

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

/** A row as it is written. */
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
