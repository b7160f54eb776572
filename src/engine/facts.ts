import type { Condition, ExtensionCondition, FileCondition } from '../workflow/condition.js';
import type { ForEach, Phase } from '../workflow/workflow.js';
import type { ArtifactLock, PlannedChild } from './entries.js';
import type { Decision } from './state.js';

/** The outcome of a condition, with the reasons if it is not true. `unknown` means that it cannot be evaluated. */
export interface ConditionResult {
  holds: boolean | 'unknown';
  reasons: string[];
  /** What other roles see if the reasons are private. Default: the condition's description. */
  summary?: string[];
  /** The exit code of each named command that an extension ran for this result. */
  exits?: [command: string, exit: number][];
}

/** What the engine knows about one file in the artifacts folder. It never sees the content. */
export interface ArtifactFacts {
  /** From the artifacts folder. */
  path: string;
  /** Ignores the stamp, the encoding and line ends. */
  hash: string;
  /** Also ignores checkbox marks, if a later phase ticks this file. */
  lockHash: string;
  /** For a file that a later phase may append to: the length of the text behind `lockHash`, and the hash of its first lines. */
  appendable?: { length: number; hashOfFirst(characters: number): string };
  empty: boolean;
  /** Why it cannot count as an artifact, such as being a link or too large. */
  unusableBecause?: string;
}

/** The outcome of a named command. `error` replaces `exit` if there is no exit code, as after a timeout. */
export type CommandResult = ({ exit: number; output: string } | { error: string; output: string }) & {
  /** @internal The proof that an extension derived from running the command. */
  proof?: unknown;
};

/** One item of a `for_each`. `box` is the index of its checkbox, and `fields` has each that the child's inputs use. */
export interface ListItem {
  text: string;
  box?: number;
  fields?: Record<string, string>;
}

/** Which of the project's files to compare: those that these phases' `writes` match, and these artifacts that a phase amends. */
export interface FilesToCompare {
  phases: Phase[];
  ticks: string[];
}

/** The engine's only access to the outside world, fetched on demand. Answers are stable within one command. */
export interface Facts {
  now: string;
  isReviewer(name: string): boolean;
  /** The files at or under these names in the artifacts folder. */
  artifacts(names: string[]): ArtifactFacts[];
  /** Whether one existing file's content meets a condition. */
  inspect(condition: FileCondition, path: string): ConditionResult;
  /** The items that a valid list leaves to do. */
  items(source: ForEach): ListItem[];
  /** A reason for each of these children, which have not finished. */
  unfinished(children: PlannedChild[]): string[];
  command(name: string): CommandResult;
  /** `archived` are artifacts that the command being decided has archived. */
  extension(condition: ExtensionCondition, decisions: Decision[], archived: string[]): ConditionResult;
  /** Has the extensions write a phase's `generated` artifacts, and returns any errors. */
  generate(phase: Phase): string[];
  /** Lets the extensions record what a reviewer is about to be shown beside a file to confirm. */
  beforeConfirm?(artifact: string): void;
  /** The id of a snapshot of the files that any `writes` or `ticks` covers. Absent if the workflow has neither. */
  tree(): string | undefined;
  changedSince(tree: string, scope: FilesToCompare): string[];
  /** The name under which a copy of this artifact is stored. */
  copy(path: string): string;
  /** The audit's hash of a file, given from the project root. Null if there is no such file. */
  fileHash(path: string): string | null;
  hasCopy(lock: ArtifactLock): boolean;
  /** For a run that commits at each approval: a reason for each secret that the commit would contain. */
  secrets?(): string[];
  /** A reason for each state of the repository in which no gate passes, such as an unfinished merge. */
  gitProblems?(): string[];
  /** The same facts, with commands run as the gate of another phase runs them. */
  inPhase?(phase: string): Facts;
  /** Called with the outcome of each condition that is evaluated. */
  onEvaluated?(condition: Condition, holds: ConditionResult['holds']): void;
}
