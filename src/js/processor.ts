import type { Contracts, Entities, Processor, ProcessorDefinition } from './types/index.js'

export type * from './types/index.js'

/** Infers a processor's types from its ABIs and entities. At run time it returns its argument. */
export function defineProcessor<const C extends Contracts, const E extends Entities = Record<never, never>>(
  processor: ProcessorDefinition<C, E>,
): Processor<C, E> {
  return processor
}

/** Compares two addresses in any letter case. An absent address equals nothing, not even another. */
export function sameAddress(a: string | null | undefined, b: string | null | undefined): boolean {
  return !!a && a.toLowerCase() === b?.toLowerCase()
}
