import type { AccessRequest } from '../workflow/sandbox.js';
import type { Workflow } from '../workflow/workflow.js';
import type { CommandChannel, Entry, StartSettings, Ticket, TrackerHook, Violation, Worktree } from './entries.js';
import type { InvariantViolation } from './rules/invariants.js';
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

/** `review` and `widget` name what is being answered; the command is refused if another is open. */
export type ReviewerCommand = {
  by: Person;
} /** `drifted` says that the person saw other files than the review's. That can renew the review, and never passes it. */ & (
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
  | { kind: 'cancel'; note?: string }
);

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

/** `misuse` marks a refusal of a name that the workflow does not have. */
export type DecideResult =
  | { outcome: 'accepted'; entries: Entry[]; state: RunState }
  | { outcome: 'blocked'; entries: Entry[]; state: RunState; reasons: string[] }
  | { outcome: 'refused'; reason: string; misuse?: true; breach?: InvariantViolation };

/** A run as the engine sees it. */
export interface Run {
  workflow: Workflow;
  state: RunState;
}
