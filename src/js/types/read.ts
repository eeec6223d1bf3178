import type { AbiInput, AbiItems, Inputs, ItemName, ParameterValue } from './abi.js'
import type { AnyCase, HexInput, Loose } from './values.js'

type Functions<A> = Extract<AbiItems<A>, { readonly type: 'function' }>
type Overloads<A, Name> = Extract<Functions<A>, { readonly name: Name }>
type FunctionName<A> = unknown extends AbiItems<A> ? string : ItemName<Functions<A>>

type Values<List> = { -readonly [I in keyof List]: ParameterValue<List[I]> }

type CallArguments<A, Name> =
  unknown extends AbiItems<A> ? readonly unknown[] : AnyCase<Values<Inputs<Overloads<A, Name>>>>

type Returned<Overload, Args> = Overload extends { readonly outputs: infer Outputs }
  ? Args extends AnyCase<Values<Inputs<Overload>>>
    ? Outputs extends readonly []
      ? undefined
      : Outputs extends readonly [infer Only]
        ? ParameterValue<Only>
        : Values<Outputs>
    : never
  : never

/** Calls a contract as it was at the end of the event's block. A revert rejects; a network failure never does. */
export type Read = <
  const A extends AbiInput,
  Name extends FunctionName<A>,
  const Args extends CallArguments<A, Name> | readonly [] = readonly [],
>(
  call: { readonly address: HexInput; readonly abi: A; readonly functionName: Name; readonly args?: Args } & NoInfer<
    readonly [] extends CallArguments<A, Name> ? unknown : { readonly args: CallArguments<A, Name> }
  >,
) => Promise<unknown extends AbiItems<A> ? Loose : Returned<Overloads<A, Name>, Args>>
