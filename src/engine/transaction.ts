import { type Phase, phaseOf, type Workflow } from '../workflow/workflow.js';
import type { InvariantViolation, RefusalCode } from './commands.js';
import type { CommandChannel, Entry, NewEntry } from './entries.js';
import { apply } from './evolve.js';
import type { Facts } from './facts.js';
import { copyState, type RunState, type Status } from './state.js';

/** Thrown to abandon a transaction with nothing recorded. Only `decide` catches it. */
export class Refusal {
  constructor(
    readonly code: RefusalCode,
    readonly reason: string,
    readonly invariantViolation?: InvariantViolation,
  ) {}
}

const STATUS_DESCRIPTIONS: Record<Status, string> = {
  working: 'working: it waits for the agent, not for a reviewer',
  awaiting_review: 'awaiting_review: a reviewer must approve it or request changes',
  awaiting_input: 'awaiting_input: a reviewer must answer first',
  halted: 'halted: a reviewer must reopen a phase',
  complete: 'complete',
  cancelled: 'cancelled',
};

/** One command being decided: the entries so far, and the state that they lead to. */
export class Transaction {
  readonly entries: Entry[] = [];
  readonly state: RunState;
  /** Artifacts that this command archives. They are still on disk, but conditions treat them as absent. */
  readonly archived: string[] = [];
  /** Set once the command is blocked. */
  reasons?: string[];
  actor = 'agent';
  channel?: CommandChannel;
  comment?: string;

  constructor(
    readonly workflow: Workflow,
    state: RunState,
    readonly facts: Facts,
  ) {
    this.state = copyState(state);
  }

  get phase(): Phase {
    return phaseOf(this.workflow, this.state.phase);
  }

  record(newEntry: NewEntry): void {
    const entry: Entry = { seq: this.state.seq + 1, at: this.facts.now, ...newEntry };
    if (this.channel !== undefined && newEntry.actor === this.actor) entry.channel = this.channel;
    if (this.comment !== undefined && this.entries.length === 0) entry.comment = this.comment;
    this.entries.push(entry);
    apply(this.state, entry);
  }

  block(reasons: string[], more?: { summary?: string[]; attempt?: number }): void {
    this.reasons = reasons;
    this.record({ event: 'gate.blocked', phase: this.phase.id, actor: this.actor, reasons, ...more });
  }

  /** Refuses `action` unless the run has one of these statuses. */
  require(action: string, ...allowed: Status[]): void {
    if (allowed.includes(this.state.status)) return;
    const { status, stopped } = this.state;
    const description = stopped && status === 'working' ? 'stopped: queue it again' : STATUS_DESCRIPTIONS[status];
    throw new Refusal('wrong_status', `Cannot ${action} now. The run is ${description}.`);
  }

  requireOpen(action: string): void {
    this.require(action, 'working', 'awaiting_review', 'awaiting_input', 'halted');
  }
}

/** Refuses text that is missing or blank. `what` is the subject of the reason, such as "A reply". */
export function requireText(text: string | undefined, what: string): void {
  if (text === undefined || text.trim() === '') throw new Refusal('invalid_argument', `${what} cannot be empty.`);
}
