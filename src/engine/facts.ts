import type { Condition, ExtensionCondition, FileCondition } from '../workflow/condition.js';
import type { Phase } from '../workflow/workflow.js';
import type { Lock } from './entries.js';
import type { Decision } from './state.js';

/** `unknown` is a condition that cannot be evaluated. */
export interface ConditionResult {
  holds: boolean | 'unknown';
  reasons: string[];
  /** What any role may be told, where the reasons are private. Default: the condition in words. */
  summary?: string[];
  /** The exit code of each named command that an extension ran to find this. */
  exits?: [command: string, exit: number][];
}

export interface ArtifactFile {
  /** From the artifacts folder. */
  path: string;
  /** Ignores the stamp, the encoding and line ends. */
  hash: string;
  /** Also ignores checkbox marks, if a later phase ticks this file. */
  lockHash: string;
  empty: boolean;
  /** Why it cannot count as an artifact, such as being a link or too large. */
  unusableBecause?: string;
}

export type CommandResult = ({ exit: number; output: string } | { error: string; output: string }) & {
  /** @internal What the extension that ran the command made of it. */
  proof?: unknown;
};

/** Which of the project's files to compare: those that these phases' `writes` match, and these ticked artifacts. */
export interface ChangeScope {
  phases: Phase[];
  ticks: string[];
}

/**
 * All that the engine can learn of the world, as questions, so that only what a command needs is gathered. Within one
 * decision the same question has the same answer.
 */
export interface Facts {
  now: string;
  isReviewer(name: string): boolean;
  /** The files at or under these names in the artifacts folder. */
  artifacts(names: string[]): ArtifactFile[];
  /** Whether one existing file's content meets a condition. */
  inspect(condition: FileCondition, path: string): ConditionResult;
  command(name: string): CommandResult;
  /** `archived` are artifacts that the command being decided has archived. */
  extension(condition: ExtensionCondition, decisions: Decision[], archived: string[]): ConditionResult;
  /** Has the extensions write a phase's `generated` artifacts, and lists what went wrong. */
  generate(phase: Phase): string[];
  /** A name for the present state of every file that a `writes` or `ticks` reaches. Absent if the workflow has neither. */
  tree(): string | undefined;
  changedSince(tree: string, scope: ChangeScope): string[];
  /** The name under which a copy of this artifact is stored. */
  copy(path: string): string;
  /** Of a file, from the project root, as an audit takes it. Null if there is none. */
  fileHash(path: string): string | null;
  hasCopy(lock: Lock): boolean;
  /** For a run that commits at each approval: a reason for each secret that the commit would hold. */
  secrets?(): string[];
  /** Told what each condition came to. */
  onEvaluated?(condition: Condition, holds: ConditionResult['holds']): void;
}
