import { shellWord } from '../input/shell-line.js';
import type { Condition } from './condition.js';
import { type InputDeclaration, type Inputs, withInputs } from './inputs.js';
import type { SandboxSettings } from './sandbox.js';

/** A loaded workflow: plain JSON with every default filled in and every file read, so that a run can pin it. */
export interface Workflow {
  name: string;
  /** Its file, from the project root if it is inside the project, and otherwise absolute. */
  source?: string;
  artifacts_dir: string;
  label_prefix: string;
  tiers: Record<string, Tier>;
  default_tier?: string;
  inputs?: Record<string, InputDeclaration>;
  decisions: Record<string, string[]>;
  commands: Record<string, NamedCommand>;
  schemas: Record<string, unknown>;
  invariants: Invariant[];
  uses: ExtensionUse[];
  /** The workflow's own files and folders, from the project root. No agent may write them. */
  own_files: string[];
  /** In a pinned copy: folders that match `artifacts_dir`, but belonged to the project when the run began. */
  project_folders?: string[];
  /** In a child's pinned copy: the artifact folders of the children that work beside it, which its agents cannot read. */
  sibling_folders?: string[];
  /** Artifacts whose front matter's `status` a condition reads. It is their author's, so approval does not set it. */
  unstamped?: string[];
  /** From `runthrough.yaml`. A run that pinned none follows that file as it is now. */
  sandbox?: SandboxSettings | 'off';
  phases: Phase[];
}

/** One stage of a workflow, with defaults filled in. The keys are those of `workflow.yaml`. */
export interface Phase {
  id: string;
  name: string;
  label: string;
  keep_label?: boolean;
  /** The text of the instructions file, followed by the prompt. */
  instructions?: string;
  artifacts_out: string[];
  artifacts_optional: string[];
  generated: string[];
  ticks: string[];
  appends?: string[];
  /** For a phase with children, this covers all that they may write. */
  writes: string[];
  /** `true` allows any command line. */
  shell: AllowedPrefix[] | true;
  role: string;
  /** If present, the agent works in a copy that contains only the files that these globs match. */
  reads?: string[];
  reads_at?: 'base';
  /** Names of the project's MCP servers. */
  mcp?: string[];
  web?: boolean;
  private: string[];
  /** Present if the phase has anything to keep from other roles. */
  private_to?: string;
  prerequisites: Condition[];
  advance: 'review' | 'auto' | 'auto_if_empty';
  /** Tested once the gate passes. Unless it is false, a person reviews the phase, whatever its tier or `advance`. */
  review_if?: Condition;
  on_changes: string;
  on_blocked?: { reopen: string; attempts: number };
  /** The request for changes that halts the run. */
  review_rounds?: number;
  keep_drafts?: boolean;
  skippable: boolean;
  when?: Condition;
  parallel?: NamedChild[];
  for_each?: ForEach;
}

/** A workflow that a phase starts as a child run. `inputs` may have placeholders, and `when` is tested on entry. */
export interface ChildCall {
  workflow: Workflow;
  inputs: Record<string, string>;
  when?: Condition;
}

/** One of the children under `parallel`. */
export interface NamedChild extends ChildCall {
  name: string;
}

/** A child for each item of the artifact `items`, or of the list at its `field`. */
export interface ForEach extends ChildCall {
  items: string;
  field?: string;
  concurrency: number;
}

/** The first words of a command, or the name of a command whose words they are. */
export type AllowedPrefix = string[] | { command: string };

/** A level of autonomy: the ids of the phases that a run skips or approves automatically. */
export interface Tier {
  skip: string[];
  auto_approve: string[];
}

/** A command that a workflow or project declares. It runs without a shell, and `cwd` is from the project root. */
export interface NamedCommand {
  argv: string[];
  /** In seconds. */
  timeout: number;
  cwd: string;
  env: Record<string, string>;
}

/** A run may reach `before` only once a person has approved each `approved` phase. Default: in every tier. */
export interface Invariant {
  before: string;
  approved: string[];
  tiers?: string[];
}

/** An item of `uses`, with what a run needs in order to load the extension again. */
export interface ExtensionUse {
  name: string;
  /** From the project root if it lies inside, else absolute. Absent for an extension that the caller supplies. */
  module?: string;
  /** The value of its key in `runthrough.yaml`. */
  settings?: unknown;
}

/** The command that installs a project's dependencies. A project may give it for any workflow. */
export const SETUP_COMMAND = 'setup';
/** Names the end of a run wherever a phase id is expected. No phase may have this id. */
export const COMPLETE = 'complete';
/** The role of a phase in which no agent works. */
export const NO_AGENT = 'none';
/** The readable log that Runthrough writes in the artifacts folder. No phase may own it. */
export const EXECUTION_LOG = 'execution-log.md';
/** The copy of a run's ledger in its artifacts folder, which is committed with its branch. */
export const ATTESTATION = 'attestation.json';

/** Looks up a name that a person gave. Inherited properties, such as `constructor`, are not found. */
export function lookUp<T>(record: Record<string, T> | undefined, name: string | undefined): T | undefined {
  return record && name !== undefined && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** A phase's index: -1 for an unknown phase, and one past the last for `complete`. */
export function positionOf(workflow: Workflow, id: string | undefined): number {
  return id === COMPLETE ? workflow.phases.length : workflow.phases.findIndex((phase) => phase.id === id);
}

/** Throws if there is no such phase, so a name that a person gave must be checked first. */
export function phaseOf(workflow: Workflow, id: string | undefined): Phase {
  const phase = workflow.phases[positionOf(workflow, id)];
  if (!phase) throw new Error(`The workflow has no phase "${id}".`);
  return phase;
}

/** The ids in workflow order, without `complete`. */
export function phaseIdsOf(workflow: Workflow): string[] {
  return workflow.phases.map(({ id }) => id);
}

/** The phases from the first up to and including `id`. */
export function phasesThrough(workflow: Workflow, id: string | undefined): Phase[] {
  return workflow.phases.slice(0, positionOf(workflow, id) + 1);
}

/** The files and folders that a phase owns, whether required or optional. */
export function artifactsOf(phase: Pick<Phase, 'artifacts_out' | 'artifacts_optional'>): string[] {
  return [...phase.artifacts_out, ...phase.artifacts_optional];
}

/** Whether `path` is the declared file, or is the declared folder (which ends in "/") or inside it. */
export function covers(declared: string, path: string): boolean {
  return declared.endsWith('/') ? `${path}/`.startsWith(declared) : declared === path;
}

/** Whether any of the declared files and folders `covers` a path. */
export function coveredBy(declared: string[], path: string): boolean {
  return declared.some((artifact) => covers(artifact, path));
}

/** The earlier phases' artifacts that a phase may tick or append to. */
export function amendedBy({ ticks, appends }: Phase): string[] {
  return appends ? [...ticks, ...appends] : ticks;
}

/** The phase that declares an artifact or its folder. Loading ensures that there is at most one. */
export function ownerOf(workflow: Workflow, path: string): Phase | undefined {
  return workflow.phases.find((phase) => coveredBy(artifactsOf(phase), path));
}

/**
 * Who approves a phase once its gate passes: its `advance`, unless the run's tier approves it automatically or the run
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

/** A command as a line that a person or an agent can copy into a shell. */
export function describeCommand({ argv }: Pick<NamedCommand, 'argv'>): string {
  return argv.map(shellWord).join(' ');
}

/** Whether a phase's agent may run any command at all. */
export function hasShell({ shell }: Phase): boolean {
  return shell === true || shell.length > 0;
}

/** A phase's allowed prefixes as words, with named commands expanded. It is empty for `shell: true`. */
export function shellPrefixesOf(workflow: Workflow, phase: Phase, inputs: Inputs = {}): string[][] {
  const wordsOf = (name: string): string[] =>
    (lookUp(workflow.commands, name)?.argv ?? []).map((word) => withInputs(word, inputs));
  return (phase.shell === true ? [] : phase.shell)
    .map((prefix) => ('command' in prefix ? wordsOf(prefix.command) : prefix))
    .filter((words) => words.length > 0);
}

/** The types of decision that may be recorded in a phase. */
export function decisionTypesOf(workflow: Workflow, phase: string): string[] {
  return Object.keys(workflow.decisions).filter((type) => workflow.decisions[type]?.includes(phase));
}

/** The invariants that apply in a tier, including those that name no tiers. */
export function invariantsFor(workflow: Workflow, tier: string | undefined): Invariant[] {
  return workflow.invariants.filter(({ tiers }) => !tiers || (tier !== undefined && tiers.includes(tier)));
}

/** The tracker label of a phase, or of `complete`. */
export function labelOf(workflow: Workflow, id: string): string {
  return workflow.label_prefix + (id === COMPLETE ? COMPLETE : phaseOf(workflow, id).label);
}

/** Every tracker label that a run of this workflow can have. */
export function labelsOf(workflow: Workflow): string[] {
  const ids = workflow.phases.flatMap(({ id, keep_label }) => (keep_label ? [] : id));
  return [...ids, COMPLETE].map((id) => labelOf(workflow, id));
}

/** A run's artifacts folder, from the project root. */
export function artifactsDirOf(workflow: Workflow, run: string): string {
  return workflow.artifacts_dir.replaceAll('{run}', run);
}

/** Whether a phase's gate passes only once a person has confirmed all that its agent can write. */
export function isFullyConfirmed(phase: Phase): boolean {
  const written = artifactsOf(phase).filter((name) => !phase.generated.includes(name));
  const isConfirmed = (name: string): boolean =>
    phase.prerequisites.some((one) => one.kind === 'file_confirmed' && one.file === name);
  return phase.writes.length + amendedBy(phase).length === 0 && written.length > 0 && written.every(isConfirmed);
}

const CLUTTER = [
  // macOS and Windows, also through WSL.
  /^(\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|.+:Zone\.Identifier)$/i,
  // Vim, Emacs, Kate, JetBrains, LibreOffice and Office.
  /^(\..+\.(sw[a-px]|kate-swp|un~)|.+~|#.+#|\.#.+|.+___jb_(tmp|old)___|\.~lock\..+#|~\$.+)$/,
];

/** Whether a file is one that a file manager or an editor leaves beside those that a person opens. */
export function isClutter(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return CLUTTER.some((pattern) => pattern.test(name));
}
