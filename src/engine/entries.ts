import type { Access } from '../workflow/sandbox.js';
import type { Workflow } from '../workflow/workflow.js';
import type { Widget } from './widget.js';

export interface FileHash {
  path: string;
  hash: string;
}

/** `hash` ignores what a lock ignores. `copy` names the stored bytes. */
export interface Lock extends FileHash {
  copy: string;
}

/** A command that a gate ran. */
export interface CommandRun {
  command: string;
  exit: number;
  /** The project's files at that time; see `Facts.tree`. */
  tree?: string;
}

/** A change outside the allowance. `was` is the hash to put the file back to, or null if there was no file. */
export interface Violation {
  /** From the project root. */
  path: string;
  change: 'changed' | 'deleted' | 'added';
  was: string | null;
}

export interface Worktree {
  /** The project root inside it. A ledger gives it as `.runthrough/worktrees/RUN`, wherever that is. */
  path: string;
  branch: string;
}

/** The issue on GitHub that a run is attached to. */
export interface Ticket {
  /** As `owner/name`. */
  repository: string;
  number: number;
  /** The address of the API that it was read from. */
  api: string;
  /** Random, so that nobody can write a comment that passes for one of this run's. */
  salt: string;
}

/** The files that set a run's rules: the workflow's, `runthrough.yaml` and each `.gitignore`. */
export interface StartSettings {
  /** As the run's base holds them. One that differed only in what a run does not pin is listed in both forms, with an empty hash for no file. */
  files: FileHash[];
  /** Those from which the run pinned something else than its base holds. */
  uncommitted: string[];
}

export type CommandChannel = 'terminal' | 'page' | 'tracker' | 'library';
export type SkipCause = 'tier' | 'reviewer' | 'when';
export type ReopenCause = 'reviewer' | 'changes' | 'blocked';
export type TrackerHook = 'label' | 'comment';
export type IgnoreReason = 'agent_authored' | 'unauthorized' | 'no_verdict';

export interface DecisionFields {
  type: string;
  subject: string;
  detail: string;
  rationale: string;
  /** The title of the widget that was answered, after those of the widgets that opened it. */
  asked: string[];
  /** For a confirmation: the artifact, as it was shown. */
  artifact?: string;
  hash?: string;
}

/** The fields of each event. `archived` lists artifacts moved to `archive/<seq>/`; `voided` lists decisions by seq. */
export interface EventFields {
  'run.started': {
    run: string;
    task: string;
    tier: string | null;
    base: string | null;
    skip: string[];
    /** A person declared that behaviour is to stay the same. */
    refactor?: true;
    /** Whether a tracker follows the run. */
    tracked: boolean;
    ticket?: Ticket;
    worktree?: Worktree;
    settings?: StartSettings;
    workflow: Workflow;
  };
  /** `tree` names the project's files as they then were. */
  'run.completed': { tree?: string };
  'run.halted': { phase: string; attempts: number };
  'run.cancelled': { note?: string };
  'phase.entered': { phase: string; tree?: string };
  'phase.reopened': {
    phase: string;
    from: string;
    via: ReopenCause;
    note: string;
    archived: string[];
    voided: number[];
  };
  'phase.approved': {
    phase: string;
    auto: boolean;
    locks: Lock[];
    tree?: string;
    commands?: CommandRun[];
    note?: string;
  };
  'phase.skipped': {
    phase: string;
    via: SkipCause;
    reason: string;
    note?: string;
    archived?: string[];
    voided?: number[];
  };
  /** `summary` is present if the reasons are private, and is what other roles get in their place. */
  'gate.blocked': { phase: string; reasons: string[]; summary?: string[]; attempt?: number };
  /** `because` is present if the phase's `review_if` called for it. */
  'review.requested': { phase: string; artifacts: FileHash[]; tree?: string; commands: CommandRun[]; because?: string };
  'review.changes_requested': { phase: string; note: string };
  'review.withdrawn': { phase: string };
  'widget.presented': { phase: string; widget: Widget };
  'widget.answered': {
    phase: string;
    id: string;
    title: string;
    choose?: string[];
    confirm?: boolean;
    other?: string;
    control?: 'back';
    note?: string;
    /** Free text that becomes the rationale of the phase's next decision. */
    carried?: string;
    voided: number[];
  };
  'decision.recorded': DecisionFields & { phase: string; voided: number[] };
  'decision.retracted': Omit<DecisionFields, 'asked'> & { phase: string; decision: number };
  'session.awaiting_input': { phase: string; question: string };
  'session.reply_delivered': { phase: string; text: string };
  'session.exited': { phase: string };
  'comment.ignored': { reason: IgnoreReason; hint?: true };
  'hook.degraded': { hook: TrackerHook; error: string };
  'hook.recovered': { hook: TrackerHook };
  'hook.delivered': { hook: TrackerHook; label?: string; post?: number };
  'guard.violated': Violation & { phase: string };
  'guard.cleared': { phase: string; paths: string[] };
  'guard.accepted': { phase: string; paths: string[]; note?: string };
  'sandbox.allowed': Access & { phase: string; note?: string };
  /** `copy` is absent where the approval held no such file. */
  'artifact.restored': { phase: string; path: string; copy?: string; archived: string[] };
}

export type EventName = keyof EventFields;

interface Common {
  phase?: string;
  actor?: string;
  /** How the command of the person who is its actor arrived. */
  channel?: CommandChannel;
  /** The id of the tracker's comment that led to this entry. */
  comment?: string;
}

/** An entry before it has a place in the ledger. */
export type NewEntry<Name extends EventName = EventName> = {
  [N in Name]: { event: N } & Common & EventFields[N];
}[Name];

export type Entry<Name extends EventName = EventName> = NewEntry<Name> & { seq: number; at: string };

/** Whether the execution log mirrors this entry. */
export function isTransition({ event }: Entry): boolean {
  return /^(run|phase|gate|review)\./.test(event);
}

/** An entry as it may be told to a role that does not see its gate's reasons. */
export function withoutPrivate(entry: Entry): Entry {
  return entry.event === 'gate.blocked' && entry.summary ? { ...entry, reasons: entry.summary } : entry;
}
