import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import type { CommandResult } from '../../engine/facts.js';
import type { Decision } from '../../engine/state.js';
import type { ConditionSpec, ExtensionSpec } from '../../workflow/extension-spec.js';
import type { ProjectFiles } from '../files/snapshot.js';
import type { SandboxInput } from '../guard/scope.js';
import type { Passage } from './passage.js';

type Awaitable<T> = T | Promise<T>;
type Texts = string | string[];

/** What an extension sees of a run. */
export interface ExtensionContext<Settings = unknown> {
  run: string;
  task: string;
  phase: string;
  /** Who works in this phase, and so reads what `sections` and tools return. */
  role: string;
  /** The value of the extension's key in `runthrough.yaml` when the run started. */
  settings: Settings | undefined;
  /** The project's main checkout, and the environment that its commands get. */
  root: string;
  env: NodeJS.ProcessEnv;
  /** In a scenario, where nothing outside the project may be reached. */
  offline: boolean;
  /** The artifact that the open widget asks a reviewer to confirm. */
  confirming?: string;
  /** An artifact's text. Throws if it is missing or is not text. */
  read(artifact: string): string;
  /** The artifacts that exist at this name, or under it if it ends in `/`. */
  files(name: string): string[];
  /** The effective decisions of a type. */
  decisions(type: string): Decision[];
  /** Runs one of the workflow's named commands. */
  command(name: string): Promise<CommandResult>;
  /** @internal */
  internals: RunInternals;
}

/** @internal What a shipped extension needs in order to run a command its own way. */
export interface RunInternals {
  run: Run;
  project: Project;
  sandboxScope(): Promise<SandboxInput>;
  /** Reads and writes one of the run's blobs. Nothing is stored before the run exists. */
  loadJson<T>(name: string): Promise<T | undefined>;
  storeJson(name: string, value: unknown): Promise<void>;
  artifacts(): ArtifactReader;
  files(): ProjectFiles;
  /** Whether commands' results come from a scenario or from the caller, so that no process may be started. */
  isScripted: boolean;
  /** As `command`, but `work` gives the result unless that is scripted. It is done once for one command of the engine's. */
  commandThrough(name: string, work: () => Promise<CommandResult>): Promise<CommandResult>;
  /** The files that phases may write, and that differ from one of the ledger's trees. */
  changedSince(tree: string): Promise<string[]>;
  onProgress?(step: string): void;
  /** The time, in ISO 8601. */
  now(): string;
}

/** What an extension gets where it may write generated artifacts: in `generate` and in tools. */
export interface WritingContext<Settings = unknown> extends ExtensionContext<Settings> {
  /** The current phase's `generated` artifacts. */
  generated: string[];
  /** Writes one of the current phase's `generated` artifacts. */
  write(artifact: string, content: string | Uint8Array): void;
  /** Removes one, if it is there. */
  remove(artifact: string): void;
}

/** A condition that an extension adds. */
export interface ConditionDefinition<Settings = unknown> extends ConditionSpec {
  /**
   * `true`, or the reasons why the condition is false. One that throws cannot be evaluated, and blocks. Where the
   * reasons are private, other roles get the `summary`, or else a description of the condition.
   */
  check(
    context: ExtensionContext<Settings>,
    args: unknown,
  ): Awaitable<true | Texts | { reasons: Texts; summary?: Texts }>;
}

/** A tool that an extension gives the agent. */
export interface ToolDefinition<Settings = unknown> {
  description: string;
  /** A JSON Schema for the arguments. */
  args?: unknown;
  /** The phases in which the agent has it. Default: all. */
  phases?: string[];
  /** Returns the text for the agent. */
  run(context: WritingContext<Settings>, args: unknown): Awaitable<string>;
}

/** What one workflow needs beyond the core: the default export of a module named under `uses`. */
export interface Extension<Settings = unknown> extends ExtensionSpec {
  conditions?: Record<string, ConditionDefinition<Settings>>;
  folders?: Record<string, (settings: Settings | undefined) => string[]>;
  tools?: Record<string, ToolDefinition<Settings>>;
  /** Writes `generated` artifacts. It is called each time that the gate of a phase which has some is tested. */
  generate?(context: WritingContext<Settings>): Awaitable<void>;
  /** @internal Called just before a reviewer is asked to confirm `context.confirming`. */
  beforeConfirm?(context: WritingContext<Settings>): Awaitable<void>;
  /** Passages for the agent's task document. */
  sections?(context: ExtensionContext<Settings>): Awaitable<Passage[]>;
  /** Passages for the person who reviews the phase, or is asked to confirm a file. */
  views?(context: ExtensionContext<Settings>): Awaitable<Passage[]>;
  /** Passages for the page of a complete run. */
  result?(context: ExtensionContext<Settings>): Awaitable<Passage[]>;
  /** @internal The content of one of a passage's `downloads`. Undefined for any other name. */
  download?(context: ExtensionContext<Settings>, name: string): Awaitable<AsyncIterable<string | Buffer> | undefined>;
  /** The project's files that a scenario needs in order to replay this run, by their paths from the root. */
  fixtures?(context: ExtensionContext<Settings>): Awaitable<Record<string, string | Uint8Array>>;
  /** @internal Called once a run has started. It gives what the person should know at once. */
  afterStart?(context: ExtensionContext<Settings>): Awaitable<Passage[]>;
  /** @internal Passages for a pull request, which hold nothing private. */
  published?(context: ExtensionContext<Settings>): Awaitable<Passage[]>;
  /** The seconds that any one call may take. Default 60. */
  timeout?: number;
}
