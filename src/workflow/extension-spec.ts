import type { ConditionInputs } from './condition.js';
import type { NamedCommand } from './workflow.js';

/** What loading needs to know of an extension's condition. `args` is the value written after its name. */
export interface ConditionSpec {
  /** A JSON Schema that `args` must fit. */
  args?: unknown;
  /** The artifacts and decision types that the check reads. It has access to no others. */
  reads(args: unknown): ConditionInputs;
  /** The condition as a statement that is true when it holds, for the task document and for reasons. */
  describe(args: unknown): string;
}

/** What an extension adds to a workflow. A workflow refers to each item as `name.thing`. */
export interface ExtensionSpec {
  name: string;
  conditions?: Record<string, ConditionSpec>;
  tools?: Record<string, { phases?: string[] }>;
  /** JSON Schemas, for `file_validates`. */
  schemas?: Record<string, unknown>;
  /** A JSON Schema that the extension's key in `runthrough.yaml` must fit. */
  settings?: unknown;
  /** Folders of the project that its settings name, for `{name.thing}` in a phase's `writes` and `reads`. */
  folders?: Record<string, (settings: never) => string[]>;
  /** @internal Commands that suit a project better than the workflow's own. `runthrough.yaml` overrides them. */
  defaultCommands?(root: string, commands: Record<string, NamedCommand>): Promise<Record<string, NamedCommand>>;
}

/** The extensions that come with the package, which `uses` names without a path. */
export const SHIPPED_EXTENSIONS = ['proof', 'sql', 'tester'];

/** Collects one kind of item from all extensions, keyed by `extension.thing`. */
export function byQualifiedName<Source extends { name: string }, T>(
  extensions: Source[],
  pick: (extension: Source) => Record<string, T> | undefined,
): Map<string, T> {
  const entries = extensions.flatMap((extension) =>
    Object.entries(pick(extension) ?? {}).map(([thing, value]): [string, T] => [`${extension.name}.${thing}`, value]),
  );
  return new Map(entries);
}
