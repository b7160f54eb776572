import type { Access, AccessByKind } from '../workflow/sandbox.js';
import type { Invariant, Workflow } from '../workflow/workflow.js';
import type {
  BaseMove,
  CommandChannel,
  Entry,
  ParentLink,
  PullRequest,
  SettingsHashes,
  TeamRules,
  Ticket,
  TrackerHook,
  TreeUpdate,
  Violation,
  Worktree,
} from './entries.js';
import type { RunState } from './state.js';
import type { Answer, WidgetRequest } from './widget.js';

/** Who gives a command. The name is checked against the project's reviewers and recorded as the actor. */
export interface Person {
  name: string;
  /** The person at the terminal is a reviewer whatever the project's list says. */
  atTerminal?: boolean;
  /** @internal How their command arrived. Default: `library`. */
  channel?: CommandChannel;
}

/** A comment on the tracker, which may approve a review, request changes or reply to a question. */
export interface Comment {
  id: string;
  author: string;
  body: string;
  /** When it was written, in ISO 8601. */
  at: string;
  /** An edited comment cannot approve, because the author and time of its current text are unknown. */
  edited?: boolean;
  /** @internal It was written before the request reached the tracker, so it may be about an earlier one. */
  isPremature?: boolean;
}

/** Begins a run. Its fields are recorded in the `run.started` entry. */
export interface StartCommand extends TeamRules {
  kind: 'start';
  run: string;
  task: string;
  by: Person;
  tier?: string;
  skip?: string[];
  inputs?: Record<string, unknown>;
  parent?: ParentLink;
  allowed?: Access[];
  starter?: string;
  queued?: true;
  refactor?: boolean;
  base?: string;
  tracked?: boolean;
  ticket?: Ticket;
  worktree?: Worktree;
  branch?: string;
  settings?: SettingsHashes;
}

/** What an agent may do while a run is `working`. `complete` claims that the phase is done. */
export type AgentCommand =
  { kind: 'complete' } | { kind: 'ask'; question: string } | { kind: 'present'; widget: WidgetRequest };

/** A person's command on a run. */
export type ReviewerCommand = { by: Person } & ReviewerAction;

/** What a reviewer does. `review` and `widget` name what is answered, and the command is refused if another is open. */
export type ReviewerAction =
  // `drifted` means that the person saw files other than the review's. It can renew the review, but never approves it.
  | { kind: 'approve'; note?: string; review?: number; drifted?: boolean }
  | { kind: 'request_changes'; note: string; review?: number }
  | { kind: 'reply'; text: string }
  | { kind: 'answer'; answer: Answer; widget?: string }
  | { kind: 'reopen'; phase: string; note?: string; keepDrafts?: boolean }
  | { kind: 'retract'; seq?: number; type?: string; subject?: string }
  | { kind: 'skip'; note?: string }
  | { kind: 'restore' }
  | { kind: 'queue' }
  | { kind: 'accept'; note?: string }
  | ({ kind: 'allow'; note?: string } & AccessByKind)
  | { kind: 'cancel'; note?: string };

/** The outcome of an attempt to set a label, post a comment or send a notification. */
export interface TrackerReport {
  kind: 'effect';
  hook: TrackerHook;
  result: { label: string } | { post: number; comment?: string } | { error: string; permanent?: true };
}

/** Why a worker gives up on a queued run. */
export interface StopReport {
  kind: 'stop';
  reason: string;
  message: string;
}

/** The violations that an audit found after an agent's work in a phase. */
interface AuditReport {
  kind: 'audit';
  phase: string;
  found: Violation[];
}

/** Moves a run to the workflow and settings as they are now. */
export interface RepinCommand extends TeamRules {
  kind: 'repin';
  by: Person;
  workflow: Workflow;
  settings?: SettingsHashes;
  note?: string;
}

/** A failed check, or a review with its line comments. One with an `author` counts only if that is a reviewer. */
export interface PullRequestFeedback {
  id: string;
  author?: string;
  text: string;
}

/** What a poll found on the run's pull request. `mergedBy` is present if the merged files are those under review. */
export interface PullRequestReport extends PullRequest {
  mergedBy?: string;
  feedback: PullRequestFeedback[];
  /** How often feedback may send the run back. */
  rounds: number;
}

/** What happens to the repository around a run. `resolver` is the phase that may write the files in conflict. */
export type RepositoryCommand =
  | { kind: 'move_base'; move: BaseMove; resolver?: string }
  | { kind: 'recheck' }
  | { kind: 'pull_request'; report: PullRequestReport };

/** What Runthrough does by itself to keep a run and its children in step. `paths` are from the parent's artifacts folder. */
export type FamilyCommand =
  | { kind: 'finish_child'; id: string; paths: string[]; update?: TreeUpdate }
  | { kind: 'relay_request'; run?: string; request?: number }
  | { kind: 'relayed_comment'; comment: Comment }
  | { kind: 'abandon' }
  | { kind: 'conflict'; tree: string; update: TreeUpdate; conflicts: string[]; resolver: string }
  | { kind: 'leave_worktree'; worktree?: Worktree; branch?: string };

/** Every input that can change a run. */
export type Command =
  | StartCommand
  | AgentCommand
  | ReviewerCommand
  | RepinCommand
  | RepositoryCommand
  | FamilyCommand
  | TrackerReport
  | AuditReport
  | StopReport
  | { kind: 'comment'; comment: Comment };

/**
 * Why a command or a tool call was refused. Programs branch on this, and never on the wording of the reason.
 * - `stale`: the review, widget or state that the caller saw is no longer the current one.
 * - `from_agent`: a reviewer's command came from an agent's process.
 * - `not_allowed`: the workflow or the phase's permissions forbid it.
 * - `invariant`: it would bypass an approval that an invariant requires.
 * - `invalid_answer`, `invalid_widget`: the answer does not fit the open widget, or the widget cannot be presented.
 */
export type RefusalCode =
  | 'invalid_argument'
  | 'wrong_status'
  | 'stale'
  | 'not_reviewer'
  | 'from_agent'
  | 'not_allowed'
  | 'invariant'
  | 'not_found'
  | 'nothing_to_do'
  | 'run_exists'
  | 'invalid_answer'
  | 'invalid_widget'
  | 'unknown_tool'
  | 'invalid_tool_arguments'
  | 'tool_failed';

/** The invariant that a command was refused for, and the phase whose approval it lacked. */
export interface InvariantViolation {
  invariant: Invariant;
  phase: string;
  tier?: string;
}

/** What `decide` returns. A blocked command has entries, and a refused one has none. */
export type DecideResult =
  | { outcome: 'accepted'; entries: Entry[]; state: RunState }
  | { outcome: 'blocked'; entries: Entry[]; state: RunState; reasons: string[] }
  | { outcome: 'refused'; code: RefusalCode; reason: string; invariantViolation?: InvariantViolation };

/** A run's pinned workflow and its current state. */
export interface Run {
  workflow: Workflow;
  state: RunState;
}
