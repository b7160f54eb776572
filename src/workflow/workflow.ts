import type { Condition } from './condition.js';
import type { SandboxSettings } from './sandbox.js';

/** A loaded workflow: plain JSON with every default filled in and every file read, so that a run can pin it. */
export interface Workflow {
  name: string;
  /** Its file: from the project root if it lies inside, else absolute. */
  source?: string;
  artifacts_dir: string;
  label_prefix: string;
  tiers: Record<string, Tier>;
  default_tier?: string;
  decisions: Record<string, string[]>;
  commands: Record<string, NamedCommand>;
  schemas: Record<string, unknown>;
  invariants: Invariant[];
  uses: ExtensionUse[];
  /** The workflow's own files and folders, from the project root. No agent may write them. */
  own_files: string[];
  /** In a run's own copy: the folders that fit an `artifacts_dir`, but were the project's own when it began. */
  project_folders?: string[];
  /** From `runthrough.yaml`. A run that pinned none follows that file as it is now. */
  sandbox?: SandboxSettings | 'off';
  phases: Phase[];
}

export interface Phase {
  id: string;
  name: string;
  label: string;
  /** The text of the instructions file. */
  instructions?: string;
  artifacts_out: string[];
  artifacts_optional: string[];
  generated: string[];
  ticks: string[];
  writes: string[];
  /** `true` allows any command line. */
  shell: ShellPrefix[] | true;
  role: string;
  /** If present, the agent works in a copy that holds these. */
  reads?: string[];
  reads_at?: 'base';
  private: string[];
  /** Present if the phase has anything to keep from other roles. */
  private_to?: string;
  prerequisites: Condition[];
  advance: 'review' | 'auto' | 'auto_if_empty';
  /** Tested once the gate holds. Unless it is false, a person reviews the phase, whatever its tier or `advance`. */
  review_if?: Condition;
  on_changes: string;
  on_blocked?: { reopen: string; attempts: number };
  skippable: boolean;
  when?: Condition;
}

/** The first words of a command, or the name of a command whose words they are. */
export type ShellPrefix = string[] | { command: string };

export interface Tier {
  skip: string[];
  auto_approve: string[];
}

export interface NamedCommand {
  argv: string[];
  /** In seconds. */
  timeout: number;
  cwd: string;
  env: Record<string, string>;
}

export interface Invariant {
  before: string;
  approved: string[];
  tiers?: string[];
}

export interface ExtensionUse {
  name: string;
  /** From the project root if it lies inside, else absolute. Absent for an extension that the caller supplies. */
  module?: string;
  /** The value of its key in `runthrough.yaml`. */
  settings?: unknown;
}

/** The command that installs a project's dependencies. A project may give it for any workflow. */
export const SETUP_COMMAND = 'setup';
export const COMPLETE = 'complete';
/** The role of a phase in which no agent works. */
export const NO_AGENT = 'none';
export const EXECUTION_LOG = 'execution-log.md';
/** Among a run's artifacts: its ledger, to travel with its branch. */
export const ATTESTATION = 'attestation.json';

/** Looks up a name that a person gave, so that `constructor` finds nothing. */
export function lookUp<T>(record: Record<string, T> | undefined, name: string | undefined): T | undefined {
  return record && name !== undefined && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** -1 for an unknown phase; one past the last for `complete`. */
export function positionOf(workflow: Workflow, id: string | undefined): number {
  return id === COMPLETE ? workflow.phases.length : workflow.phases.findIndex((phase) => phase.id === id);
}

export function phaseOf(workflow: Workflow, id: string | undefined): Phase {
  const phase = workflow.phases[positionOf(workflow, id)];
  if (!phase) throw new Error(`The workflow has no phase "${id}".`);
  return phase;
}

export function phaseIdsOf(workflow: Workflow): string[] {
  return workflow.phases.map(({ id }) => id);
}

export function phasesThrough(workflow: Workflow, id: string | undefined): Phase[] {
  return workflow.phases.slice(0, positionOf(workflow, id) + 1);
}

export function artifactsOf(phase: Pick<Phase, 'artifacts_out' | 'artifacts_optional'>): string[] {
  return [...phase.artifacts_out, ...phase.artifacts_optional];
}

/** Whether a declared file is `path`, or a declared folder is or holds it. */
export function covers(declared: string, path: string): boolean {
  return declared.endsWith('/') ? `${path}/`.startsWith(declared) : declared === path;
}

export function coveredBy(declared: string[], path: string): boolean {
  return declared.some((artifact) => covers(artifact, path));
}

export function ownerOf(workflow: Workflow, path: string): Phase | undefined {
  return workflow.phases.find(
    (phase) => coveredBy(phase.artifacts_out, path) || coveredBy(phase.artifacts_optional, path),
  );
}

/**
 * Who approves a phase once its gate holds: its `advance`, unless the run's tier approves it automatically or the run
 * has marked it as needing a person. `review_if` can still call for a review; the gate evaluates that.
 */
export function effectiveAdvance(
  workflow: Workflow,
  phase: Phase,
  tier?: string,
  needsPerson = false,
): Phase['advance'] {
  if (needsPerson) return 'review';
  return lookUp(workflow.tiers, tier)?.auto_approve.includes(phase.id) ? 'auto' : phase.advance;
}

/** A command with the defaults filled in. `timeout` is in seconds. */
export function commandOf(argv: string[], cwd = '.', env: NamedCommand['env'] = {}, timeout = 600): NamedCommand {
  return { argv, timeout, cwd, env };
}

/** A command as text for people. Nothing is quoted, so it is not for a shell. */
export function describeCommand({ argv }: Pick<NamedCommand, 'argv'>): string {
  return argv.join(' ');
}

export function hasShell({ shell }: Phase): boolean {
  return shell === true || shell.length > 0;
}

export function shellPrefixesOf(workflow: Workflow, phase: Phase): string[][] {
  return (phase.shell === true ? [] : phase.shell)
    .map((prefix) => ('command' in prefix ? (lookUp(workflow.commands, prefix.command)?.argv ?? []) : prefix))
    .filter((words) => words.length > 0);
}

export function decisionTypesOf(workflow: Workflow, phase: string): string[] {
  return Object.keys(workflow.decisions).filter((type) => workflow.decisions[type]?.includes(phase));
}

export function invariantsFor(workflow: Workflow, tier: string | undefined): Invariant[] {
  return workflow.invariants.filter(({ tiers }) => !tiers || (tier !== undefined && tiers.includes(tier)));
}

/** The tracker label of a phase, or of `complete`. */
export function labelOf(workflow: Workflow, id: string): string {
  return workflow.label_prefix + (id === COMPLETE ? COMPLETE : phaseOf(workflow, id).label);
}

export function labelsOf(workflow: Workflow): string[] {
  return [...phaseIdsOf(workflow), COMPLETE].map((id) => labelOf(workflow, id));
}

export function artifactsDirOf(workflow: Workflow, run: string): string {
  return workflow.artifacts_dir.replaceAll('{run}', run);
}
