const MB = 2 ** 20;

/** Each is far above real use. Past one, input is refused before the costly work begins. */
export const LIMITS = {
  /** Bytes of a YAML, JSON or Markdown file. */
  documentBytes: 2 * MB,
  /** Bytes of any other artifact. */
  artifactBytes: 64 * MB,
  /** Files in a run's artifacts folder. */
  artifactFiles: 10_000,
  /** Levels of lists and mappings in a YAML or JSON file. */
  nesting: 64,
  /** Values in a YAML file, once its aliases are expanded. */
  values: 200_000,
  /** Aliases in a YAML file. */
  aliases: 1000,
  /** Files that include one another in a chain. */
  includeDepth: 16,
  /** Steps of a scenario, once its includes are expanded. */
  steps: 10_000,
  /** Characters of a task, note, question, reply or comment. */
  textLength: 100_000,
  /** Characters of the diff that a review shows. */
  diffCharacters: 4 * MB,
  /** Characters that an extension's tool returns. */
  toolResult: 60_000,
} as const;

export function megabytes(bytes: number): string {
  return `${bytes / MB} MB`;
}
