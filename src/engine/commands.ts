import type { AccessRequest } from '../workflow/sandbox.js';
import type { Invariant, Workflow } from '../workflow/workflow.js';
import type { CommandChannel, Entry, StartSettings, Ticket, TrackerHook, Violation, Worktree } from './entries.js';
import type { RunState } from './state.js';
import type { Answer, WidgetRequest } from './widget.js';

export interface Person {
  name: string;
  /** The person at the terminal is a reviewer whatever the project's list says. */
  atTerminal?: boolean;
  /** @internal How their command arrived. Default: `library`. */
  channel?: CommandChannel;
}

export interface Comment {
  id: string;
  author: string;
  body: string;
  /** When it was written, in ISO 8601. */
  at: string;
  /** One that was edited approves nothing, since who wrote its present words, and when, is not known. */
  edited?: boolean;
}

export interface StartCommand {
  kind: 'start';
  run: string;
  task: string;
  by: Person;
  tier?: string;
  skip?: string[];
  refactor?: boolean;
  base?: string;
  tracked?: boolean;
  ticket?: Ticket;
  worktree?: Worktree;
  settings?: StartSettings;
}

export type AgentCommand =
  { kind: 'complete' } | { kind: 'ask'; question: string } | { kind: 'present'; widget: WidgetRequest };

/** A person's command on a run. */
export type ReviewerCommand = { by: Person } & ReviewerAction;

/** What a reviewer does. `review` and `widget` name what is answered, and the command is refused if another is open. */
export type ReviewerAction =
  // `drifted` says that the person saw other files than the review's. That can renew the review, but never passes it.
  | { kind: 'approve'; note?: string; review?: number; drifted?: boolean }
  | { kind: 'request_changes'; note: string; review?: number }
  | { kind: 'reply'; text: string }
  | { kind: 'answer'; answer: Answer; widget?: string }
  | { kind: 'reopen'; phase: string; note?: string }
  | { kind: 'retract'; seq?: number; type?: string; subject?: string }
  | { kind: 'skip'; note?: string }
  | { kind: 'restore' }
  | { kind: 'accept'; note?: string }
  | ({ kind: 'allow'; note?: string } & AccessRequest)
  | { kind: 'cancel'; note?: string };

/** What became of an attempt to tell the tracker something. */
export interface EffectReport {
  kind: 'effect';
  hook: TrackerHook;
  result: { label: string } | { post: number; comment: string } | { error: string };
}

/** What a look at the files found after an agent's work in a phase. */
export interface AuditReport {
  kind: 'audit';
  phase: string;
  found: Violation[];
}

export type Command =
  StartCommand | AgentCommand | ReviewerCommand | EffectReport | AuditReport | { kind: 'comment'; comment: Comment };

/** Why a command or a tool call was refused. Programs branch on this, and never on the wording of the reason. */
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

/** A run as the engine sees it. */
export interface Run {
  workflow: Workflow;
  state: RunState;
}
