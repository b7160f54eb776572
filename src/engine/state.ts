import type { Inputs } from '../workflow/inputs.js';
import type { Access } from '../workflow/sandbox.js';
import type {
  ArtifactLock,
  CommandExit,
  DecisionFields,
  DraftArtifact,
  FileHash,
  NotificationKind,
  ParentLink,
  PlannedChild,
  PullRequest,
  ReopenCause,
  SettingsHashes,
  SkipCause,
  TeamRules,
  Ticket,
  TrackerHook,
  Violation,
  Worktree,
} from './entries.js';
import type { Widget } from './widget.js';

/** Every status of a run, for schemas that list them. */
export const STATUSES = ['working', 'awaiting_review', 'awaiting_input', 'halted', 'complete', 'cancelled'] as const;
/** What a run is waiting for, or how it ended. */
export type Status = (typeof STATUSES)[number];

/** A reviewer's recorded choice. `seq` is the entry that recorded it, and serves as its id. */
export interface Decision extends DecisionFields {
  seq: number;
  phase: string;
  actor?: string;
}

/** A child of a phase. It has `locks` once it has finished. */
export interface ChildState extends PlannedChild {
  locks?: ArtifactLock[];
}

/** What the ledger says about one phase. It is replaced and never mutated, so copies of a state can share it. */
export interface PhaseState {
  readonly approval?: {
    auto: boolean;
    by?: string;
    alsoBy?: string[];
    locks: ArtifactLock[];
    appended?: ArtifactLock[];
    tree?: string;
  };
  readonly skipped?: SkipCause;
  /** It goes to review whatever its tier or `advance`, until a person approves it. */
  readonly needsPerson?: boolean;
  /** It was reopened, so neither a declared skip nor its `when` applies any more. */
  readonly wasReopened?: boolean;
  /** Blocked claims that count towards `on_blocked`. */
  readonly attempts?: number;
  /** Requests for changes that count towards `review_rounds`. */
  readonly changeRequests?: number;
  /** The children of its last visit, unless a way back or a skip has discarded them. */
  readonly children?: ChildState[];
  /** Why its items could not be read. */
  readonly itemErrors?: string[];
  /** The items whose children have finished, in any visit. */
  readonly finishedItems?: string[];
  /** The snapshot of the project's files when it was first entered, for `auto_if_empty`. */
  readonly baseline?: string;
  /** The entry that last voided its decisions. */
  readonly voidedAt?: number;
  /** The commands that its gate ran when it last passed. */
  readonly commands?: CommandExit[];
}

/** Why a phase was reopened. It is kept until the phase `from` is approved or skipped. */
export interface ReopenFeedback {
  seq: number;
  from: string;
  to: string;
  via: ReopenCause;
  by?: string;
  note: string;
  /** The gate's reasons, if a reviewer reopened a halted run. */
  reasons: string[];
  /** Replaces the gate's reasons for the roles that may not see them. */
  summary?: string[];
  archived: string[];
}

/** Text from a reviewer that is not part of a decision, with the agent's question if there was one. */
export interface ReviewerMessage {
  seq: number;
  /** The last four are notes on what a reviewer did, and have no question. */
  kind: 'reply' | 'answer' | 'approved' | 'skipped' | 'accepted' | 'allowed';
  phase: string;
  question?: string;
  answer: string;
  by?: string;
}

/** A comment that has yet to be posted to the tracker. `seq` is the entry that caused it. */
export interface OutboxItem {
  seq: number;
  kind: 'review' | 'question' | 'widget' | 'halted' | 'hint' | 'complete' | 'rounds' | 'child';
  phase: string;
  text?: string;
}

/** All that the ledger says about a run. `copyState` copies its collections; their items are never mutated. */
export interface RunState {
  id: string;
  seq: number;
  /** The time of the last entry, whose number is `seq`. */
  at: string;
  startedAt: string;
  /** Who started the run, or the top run of its tree. */
  starter: string;
  team: TeamRules;
  /** The entry with which it was last given to the workers. */
  queuedAt?: number;
  /** Why a worker gave up, until a person acts or the run moves. */
  stopped?: { reason: string; message: string };
  /** What people have yet to be told. Only the latest is kept, since it outdates the others. */
  notification?: { seq: number; kind: NotificationKind };
  /** The last entry that changed where the run is or what it waits for. */
  movedAt: number;
  /** The entry that last entered a phase. An agent's context lasts until the next. */
  enteredAt: number;
  /** The entry with which a phase was last approved or skipped. */
  passedAt: number;
  task: string;
  tier?: string;
  inputs: Inputs;
  parent?: ParentLink;
  /** The id of every child that was ever planned. */
  childIds: string[];
  /** Those that were discarded before they had finished. */
  abandoned: string[];
  /** The descendant whose review or question the tracker shows. `request` is its entry, and `seq` and `at` are of ours. */
  relayed?: { run: string; request: number; seq: number; at: string };
  drafts: DraftArtifact[];
  base?: string;
  /** The base at the start, before any move. */
  firstBase?: string;
  /** The base has moved, and the gates have yet to be checked on it. */
  needsRecheck?: boolean;
  /** The files that the last sync could not merge, until a phase passes. */
  conflicts: string[];
  worktree?: Worktree;
  /** The branch on which the work is done. */
  branch?: string;
  /** When its workflow was last pinned. */
  pinnedAt: string;
  settings?: SettingsHashes;
  /** What reviewers have opened in the sandbox. */
  allowed: Access[];
  /** The phases that a reviewer skipped at the start. */
  skip: string[];
  refactor?: true;
  status: Status;
  /** The last phase entered. Absent only if every phase was skipped. */
  phase?: string;
  /** The last phase entered that sets a label. */
  labelled?: string;
  phases: Map<string, PhaseState>;
  review?: { id: number; at: string; artifacts: FileHash[]; tree?: string; approvedBy?: string[] };
  question?: { at: string; text: string };
  widget?: Widget;
  /** When the open widget was presented. */
  widgetAt?: string;
  /** The latest widgets of this phase that were only shown. */
  shown: Widget[];
  /** Why the last claim or approval in this phase was blocked. */
  blocked: string[];
  /** Replaces `blocked` for the roles that may not see it. */
  blockedSummary?: string[];
  /** By path. Some may have been put back since. */
  violations: Map<string, Violation>;
  /** By seq, without those that were voided, retracted or replaced. Some may have lapsed. */
  decisions: Map<number, Decision>;
  /** Free text that becomes the rationale of the phase's next decision. */
  carried: string[];
  exchanges: ReviewerMessage[];
  /** By the phase that sent the run back. */
  feedback: Map<string, ReopenFeedback[]>;
  tracked: boolean;
  ticket?: Ticket;
  pullRequest?: PullRequest;
  /** How often the pull request has sent the run back since a reviewer last reopened it. */
  rounds: number;
  /** The snapshot of the project's files when the run last completed. */
  finalTree?: string;
  /** The label that the tracker last received. */
  label?: string;
  posts: Map<number, OutboxItem>;
  degraded: TrackerHook[];
  /** The errors of those that will not recover by themselves. */
  permanentErrors: Partial<Record<TrackerHook, string>>;
  /** The ids of the tracker's comments that have been dealt with. */
  comments: Set<string>;
}

/** The state before a run's first entry. */
export function emptyState(): RunState {
  return {
    id: '',
    seq: 0,
    at: '',
    startedAt: '',
    starter: '',
    team: {},
    pinnedAt: '',
    inputs: {},
    childIds: [],
    abandoned: [],
    drafts: [],
    conflicts: [],
    rounds: 0,
    permanentErrors: {},
    movedAt: 0,
    enteredAt: 0,
    passedAt: 0,
    allowed: [],
    task: '',
    skip: [],
    status: 'working',
    phases: new Map(),
    shown: [],
    blocked: [],
    violations: new Map(),
    decisions: new Map(),
    carried: [],
    exchanges: [],
    feedback: new Map(),
    tracked: false,
    posts: new Map(),
    degraded: [],
    comments: new Set(),
  };
}

/** A copy that `apply` can mutate without affecting the original. */
export function copyState(state: RunState): RunState {
  // Every command copies the state. V8 is slower with a spread that has more keys, and with `new Map(map)`.
  const copy = { ...state };
  copy.phases = copyOf(state.phases);
  copy.decisions = copyOf(state.decisions);
  copy.violations = copyOf(state.violations);
  copy.carried = state.carried.slice();
  copy.exchanges = state.exchanges.slice();
  copy.feedback = new Map();
  for (const [from, notes] of state.feedback) copy.feedback.set(from, notes.slice());
  copy.posts = copyOf(state.posts);
  copy.comments = state.comments.size > 0 ? new Set(state.comments) : new Set();
  return copy;
}

function copyOf<Key, Value>(map: Map<Key, Value>): Map<Key, Value> {
  const copy = new Map<Key, Value>();
  for (const [key, value] of map) copy.set(key, value);
  return copy;
}

/** A phase's state, which is empty if nothing is recorded about it. */
export function phaseState(state: RunState, id: string): PhaseState {
  return state.phases.get(id) ?? {};
}

/** The children of the phase that a run is in. Undefined if that has none, or its own agent does the work. */
export function currentChildren(state: RunState): ChildState[] | undefined {
  return phaseState(state, state.phase ?? '').children;
}

/** Those of them that a working run still waits for. */
export function unfinishedChildren(state: RunState): ChildState[] {
  return state.status === 'cancelled' ? [] : (currentChildren(state) ?? []).filter(({ locks }) => !locks);
}

/** Whether a run has yet to end. A halted run is still open. */
export function isOpen(status: Status): boolean {
  return status !== 'complete' && status !== 'cancelled';
}

/** Whether a run cannot go on until a person acts. */
export function awaitsPerson({ status, stopped }: Pick<RunState, 'status'> & { stopped?: object }): boolean {
  return isOpen(status) && (status !== 'working' || stopped !== undefined);
}
