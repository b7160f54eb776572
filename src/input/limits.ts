const MB = 2 ** 20;

/** Size limits on input, each far above real use. Input over a limit is refused before any costly work begins. */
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
  aliases: 1000,
  /** Files that include one another in a chain. */
  includeDepth: 16,
  /** Steps of a scenario, once its includes are expanded. */
  steps: 10_000,
  /** Files that extend one another in a chain. */
  extendsDepth: 8,
  /** Levels of child runs below a run. */
  childDepth: 3,
  /** Children under one `parallel`, and the `concurrency` of a `for_each`. */
  children: 50,
  /** Workflows in one tree, with each counted as often as it is named. */
  workflows: 200,
  /** Items of a `for_each`, and the characters of each. */
  items: 1000,
  itemLength: 20_000,
  /** Characters of a task, note, question, reply or comment. */
  textLength: 100_000,
  /** Characters of the diff that a review shows. */
  diffCharacters: 4 * MB,
  /** Characters that an extension's tool returns. */
  toolResult: 60_000,
} as const;

/** Formats a limit for a message, such as "2 MB". */
export function megabytes(bytes: number): string {
  return `${bytes / MB} MB`;
}
