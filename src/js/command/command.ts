// What the subcommands have in common.

/** A subcommand of `tabfold`. */
export interface Command {
  /** Its arguments, and what it does. */
  usage: string
  /** If this throws, the error's message is printed and the process exits with status 1. */
  run(args: string[]): Promise<void>
}

/** Turns the values of `--define`, each `<name>=<JSON>`, into esbuild's option of that name. */
export function parseDefines(definitions: string[]): Record<string, string> {
  return Object.fromEntries(
    definitions.map((definition) => {
      const equals = definition.indexOf('=')
      if (equals < 1) throw new Error(`--define takes <name>=<JSON>, not "${definition}".`)
      return [definition.slice(0, equals), definition.slice(equals + 1)]
    }),
  )
}
