import type { Inputs } from '../workflow/inputs.js';
import type { Access } from '../workflow/sandbox.js';
import type { Workflow } from '../workflow/workflow.js';
import type { Widget } from './widget.js';

/** Identifies a file's content at one time, so that a later change can be detected. */
export interface FileHash {
  path: string;
  hash: string;
}

/** An approved artifact. `hash` is its `ArtifactFile.lockHash`, and `copy` names the stored bytes. */
export interface ArtifactLock extends FileHash {
  copy: string;
  /** For a file that a later phase may append to: the number of characters that the hash covers. */
  length?: number;
}

/** An artifact that a way back has left in place, for its phase to approve again. */
export interface DraftArtifact {
  phase: string;
  path: string;
}

/** A child run, as its parent pins it on entering a phase. */
export interface PlannedChild {
  name: string;
  id: string;
  /** Its task, if that is not the parent's. */
  item?: string;
  /** For an item of a Markdown file: the index of its checkbox. */
  box?: number;
  inputs: Inputs;
}

/** What makes a run a child. */
export interface ParentLink {
  run: string;
  /** The run at the top of the tree. */
  root: string;
  phase: string;
  name: string;
  /** For a child with a worktree of its own: the git tree of the parent's files, from which its change is measured. */
  tree?: string;
}

/** A change to a checkout's working files, as git trees. */
export type TreeUpdate = Pick<Merge, 'before' | 'after'>;

/** A command that a gate ran. */
export interface CommandExit {
  command: string;
  exit: number;
  /** The project's files at that time; see `Facts.tree`. */
  tree?: string;
}

/** A change outside a phase's permissions. `was` is the file's hash before it, or null if there was no file. */
export interface Violation {
  /** From the project root. */
  path: string;
  change: 'changed' | 'deleted' | 'added';
  was: string | null;
}

/** The git worktree in which a run works apart from the main checkout. */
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
export interface SettingsHashes {
  /** Hashes at the base (empty for no file). A file that differed only in unpinned keys is listed in both forms. */
  files: FileHash[];
  /** The files whose pinned content differs from the base. */
  uncommitted: string[];
}

/** What a sync does to the checkout. Each value is the id of a git object. */
export interface Merge {
  /** The commit that was checked out, and the one that takes its place. */
  head: string;
  commit: string;
  /** The working files before and after, as trees. */
  before: string;
  after: string;
}

/** A run's move to a later commit of the default branch. */
export interface BaseMove {
  from: string;
  to: string;
  /** The name of each of the run's snapshots on the new base, by its name on the old one. */
  snapshots: Record<string, string>;
  /** The hashes of the settings files at the new base. */
  settings: FileHash[];
  /** Absent if a person merged or rebased. */
  merge?: Merge;
  /** The files that could not be merged, from the project root. */
  conflicts: string[];
}

/** A run's pull request, as it was last seen. */
export interface PullRequest {
  number: number;
  state: 'open' | 'merged' | 'closed';
  /** Its last commit. */
  commit: string;
}

/** Who must approve a review. Without `people`, any reviewer may. */
export interface ApprovalRule {
  people?: string[];
  approvals?: number;
  not_starter?: boolean;
}

/** What a run can notify people of. */
export type NotificationKind = 'waits' | 'halts' | 'completes';

/** The settings for a team that a run pins beside its workflow. */
export interface TeamRules {
  review_rules?: Omit<ApprovalRule, 'people'> & { phases?: Record<string, ApprovalRule> };
  notify?: NotificationKind[];
}

/** How a person's command reached the run. */
export type CommandChannel = 'terminal' | 'page' | 'tracker' | 'library';
/** What skipped a phase: the run's tier, a reviewer, or a false `when` condition. */
export type SkipCause = 'tier' | 'reviewer' | 'when';
/** What reopened a phase: a reviewer directly, a request for changes, `on_blocked`, a merge, the pull request, or a repin. */
export type ReopenCause = 'reviewer' | 'changes' | 'blocked' | 'sync' | 'pull_request' | 'repin';
/** The kinds of update that leave the outbox. Each can fail and recover on its own. */
export type TrackerHook = 'label' | 'comment' | 'notification';
/** Why a comment on the tracker had no effect on the run. */
export type CommentIgnoreReason = 'agent_authored' | 'unauthorized' | 'not_approver' | 'no_verdict' | 'for_child';

/** The content of a reviewer's decision, as both the ledger and the state keep it. */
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

/** What a reopen or a skip sets aside: artifacts moved to `archive/<seq>/`, and voided decisions by seq. */
export type Discarded = { archived: string[]; voided: number[] };

/** The fields of each event, apart from those that any entry may have. */
export interface EventFields {
  'run.started': TeamRules & {
    run: string;
    task: string;
    tier: string | null;
    base: string | null;
    skip: string[];
    inputs?: Inputs;
    parent?: ParentLink;
    /** For a child: what reviewers had opened in its parent's sandbox. */
    allowed?: Access[];
    /** For a child: who started the top run, and whether that is in the queue. */
    starter?: string;
    queued?: true;
    /** A person declared that behaviour is to stay the same. */
    refactor?: true;
    /** Whether a tracker follows the run. */
    tracked: boolean;
    ticket?: Ticket;
    worktree?: Worktree;
    /** The branch that was checked out, for a run with no worktree. */
    branch?: string;
    settings?: SettingsHashes;
    workflow: Workflow;
  };
  /** With `recheck`, approvals stand only once the gates have been checked on the new base. */
  'run.base_moved': BaseMove & { recheck?: true };
  /** The commands that the gates ran again, by phase. */
  'run.rechecked': { commands: Record<string, CommandExit[]> };
  'run.queued': Record<never, never>;
  /** A worker has given up, and none tries again until a person acts. */
  'run.stopped': { reason: string; message: string };
  'run.repinned': TeamRules & { workflow: Workflow; inputs?: Inputs; settings?: SettingsHashes; note?: string };
  /** A child's change conflicts with its parent's files, which are now `tree`. Its worktree gets both. */
  'run.conflicted': { tree: string; update: TreeUpdate; conflicts: string[] };
  /** A child's own worktree is merged, and it now refers to its parent's checkout. */
  'run.merged': { worktree?: Worktree; branch?: string };
  /** `errors` say why the items could not be read. */
  'children.started': { phase: string; children: PlannedChild[]; errors?: string[] };
  /** The child is complete, and its artifacts are locked. `update` merges its own worktree in. */
  'child.finished': { phase: string; name: string; box?: number; locks: ArtifactLock[]; update?: TreeUpdate };
  /** The tracker is to show the request that entry `request` of this descendant made, or else none. */
  'child.waiting': { run?: string; request?: number };
  'pull_request.updated': PullRequest;
  /** `round` is absent once the rounds are used up, and nothing is then reopened. */
  'pull_request.feedback': { ids: string[]; round?: number };
  /** `tree` is the snapshot of the project's files at completion. */
  'run.completed': { tree?: string };
  /** With a `note`, it was requests for changes that reached their limit, and this is the last. */
  'run.halted': { phase: string; attempts: number; note?: string };
  'run.cancelled': { note?: string };
  'phase.entered': { phase: string; tree?: string; keep_label?: true };
  'phase.reopened': Discarded & {
    phase: string;
    from: string;
    via: ReopenCause;
    note: string;
    keep_drafts?: true;
    drafts?: DraftArtifact[];
  };
  'phase.approved': {
    phase: string;
    auto: boolean;
    /** Those who approved the same review before the actor. */
    also_by?: string[];
    locks: ArtifactLock[];
    /** The new locks of the earlier artifacts that it may append to. */
    appended?: ArtifactLock[];
    tree?: string;
    commands?: CommandExit[];
    note?: string;
  };
  'phase.skipped': Partial<Discarded> & { phase: string; via: SkipCause; reason: string; note?: string };
  /** `summary` is present if the reasons are private, and is what other roles get in their place. */
  'gate.blocked': { phase: string; reasons: string[]; summary?: string[]; attempt?: number };
  /** `because` is present if the phase's `review_if` called for it. */
  'review.requested': {
    phase: string;
    artifacts: FileHash[];
    tree?: string;
    commands: CommandExit[];
    because?: string;
  };
  /** One approval of a review that needs more. */
  'review.approved': { phase: string; note?: string };
  'review.changes_requested': { phase: string; note: string; round?: number };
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
  'comment.ignored': { reason: CommentIgnoreReason; hint?: true };
  /** A `permanent` error lasts until a person does something about it. */
  'hook.degraded': { hook: TrackerHook; error: string; permanent?: true };
  'hook.recovered': { hook: TrackerHook };
  'hook.delivered': { hook: TrackerHook; label?: string; post?: number };
  'guard.violated': Violation & { phase: string };
  'guard.cleared': { phase: string; paths: string[] };
  'guard.accepted': { phase: string; paths: string[]; note?: string };
  'sandbox.allowed': Access & { phase: string; note?: string };
  /** `copy` is absent if the file was added after the approval. */
  'artifact.restored': { phase: string; path: string; copy?: string; archived: string[] };
}

/** The value of an entry's `event` field. */
export type EventName = keyof EventFields;

interface CommonFields {
  phase?: string;
  actor?: string;
  /** How the command arrived, if the actor is a person. */
  channel?: CommandChannel;
  /** The id of the tracker's comment that led to this entry. */
  comment?: string;
}

/** An entry before it is given its `seq` and time. */
export type NewEntry<Name extends EventName = EventName> = {
  [N in Name]: { event: N } & CommonFields & EventFields[N];
}[Name];

/** One line of a ledger. `seq` counts from 1, and `at` is in ISO 8601. */
export type Entry<Name extends EventName = EventName> = NewEntry<Name> & { seq: number; at: string };

/** Whether the execution log mirrors this entry. */
export function isTransition({ event }: Entry): boolean {
  return /^(run|phase|gate|review|children)\.(?!queued|stopped)|^child\.finished/.test(event);
}

/** Replaces a blocked gate's private reasons with their summary, for a role that may not see them. */
export function withoutPrivate(entry: Entry): Entry {
  return entry.event === 'gate.blocked' && entry.summary ? { ...entry, reasons: entry.summary } : entry;
}

/** The workflow that an entry pins, if it pins one. */
export const pinnedBy = (entry: Entry): Workflow | undefined => ('workflow' in entry ? entry.workflow : undefined);
