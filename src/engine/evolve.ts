import type { Entry, NotificationKind } from './entries.js';
import {
  copyState,
  type OutboxItem,
  type PhaseState,
  phaseState,
  type ReviewerMessage,
  type RunState,
  type Status,
  unfinishedChildren,
} from './state.js';
import { recordedBy, type Widget, waitsForAnswer } from './widget.js';

const SHOWN_WIDGETS = 5;
const NOTIFICATIONS: Partial<Record<Status, NotificationKind>> = {
  awaiting_review: 'waits',
  awaiting_input: 'waits',
  halted: 'halts',
  complete: 'completes',
};

/** Thrown for an entry whose event this release does not know. Its message is the event's name. */
export class UnknownEvent extends Error {}

/** Returns the state after one more entry, without changing the given state. */
export function evolve(state: RunState, entry: Entry): RunState {
  const next = copyState(state);
  apply(next, entry);
  return next;
}

/** As `evolve`, but in place, so that replaying a long ledger takes linear time. */
export function apply(state: RunState, entry: Entry): void {
  state.seq = entry.seq;
  state.at = entry.at;
  if (entry.comment !== undefined) state.comments.add(entry.comment);
  if (entry.channel && entry.event !== 'comment.ignored') resume(state);
  if ('voided' in entry) for (const seq of entry.voided ?? []) state.decisions.delete(seq);

  switch (entry.event) {
    case 'run.started':
      state.startedAt = entry.at;
      state.id = entry.run;
      state.starter = entry.starter ?? entry.actor ?? '';
      state.team = { review_rules: entry.review_rules, notify: entry.notify };
      state.queuedAt = entry.queued && entry.seq;
      state.task = entry.task;
      state.tier = entry.tier ?? undefined;
      state.pinnedAt = entry.at;
      state.base = entry.base ?? undefined;
      state.firstBase = state.base;
      state.branch = entry.worktree?.branch ?? entry.branch;
      state.worktree = entry.worktree;
      state.settings = entry.settings;
      state.skip = entry.skip;
      state.inputs = entry.inputs ?? {};
      state.parent = entry.parent;
      state.allowed = entry.allowed ?? [];
      state.refactor = entry.refactor;
      state.tracked = entry.tracked;
      state.ticket = entry.ticket;
      for (const phase of entry.workflow.phases) state.phases.set(phase.id, {});
      break;
    case 'run.base_moved':
      moveBase(state, entry);
      break;
    case 'run.rechecked':
      state.needsRecheck = false;
      for (const [phase, commands] of Object.entries(entry.commands)) update(state, phase, { commands });
      break;
    case 'run.queued':
      state.queuedAt = entry.seq;
      break;
    case 'run.stopped':
      state.stopped = { reason: entry.reason, message: entry.message };
      notify(state, 'halts');
      break;
    case 'run.repinned':
      state.team = { review_rules: entry.review_rules, notify: entry.notify };
      state.pinnedAt = entry.at;
      state.settings = entry.settings;
      state.inputs = entry.inputs ?? {};
      state.phases = new Map(entry.workflow.phases.map(({ id }) => [id, phaseState(state, id)]));
      for (const from of state.feedback.keys()) if (!state.phases.has(from)) state.feedback.delete(from);
      state.exchanges = state.exchanges.filter(({ phase }) => state.phases.has(phase));
      break;
    case 'run.conflicted':
      state.conflicts = entry.conflicts;
      state.parent &&= { ...state.parent, tree: entry.tree };
      break;
    case 'run.merged':
      state.parent &&= { ...state.parent, tree: undefined };
      state.worktree = entry.worktree;
      state.branch = entry.branch;
      break;
    case 'children.started':
      state.childIds = [...state.childIds, ...entry.children.map(({ id }) => id)];
      update(state, entry.phase, { children: entry.children, itemErrors: entry.errors });
      break;
    case 'child.finished':
      finishChild(state, entry);
      break;
    case 'child.waiting':
      for (const { seq, kind } of state.posts.values()) if (kind === 'child') state.posts.delete(seq);
      state.relayed = entry.run
        ? { run: entry.run, request: entry.request ?? 0, seq: entry.seq, at: entry.at }
        : undefined;
      if (state.relayed) enqueuePost(state, 'child');
      break;
    case 'pull_request.updated':
      state.pullRequest = { number: entry.number, state: entry.state, commit: entry.commit };
      break;
    case 'pull_request.feedback':
      for (const id of entry.ids) state.comments.add(id);
      if (entry.round === undefined) enqueuePost(state, 'rounds');
      else state.rounds = entry.round;
      break;
    case 'run.completed':
      setStatus(state, 'complete');
      state.finalTree = entry.tree;
      if (state.ticket) enqueuePost(state, 'complete');
      break;
    case 'run.halted':
      setStatus(state, 'halted');
      if (entry.note !== undefined) [state.blocked, state.blockedSummary] = [[entry.note], undefined];
      enqueuePost(state, 'halted');
      break;
    case 'run.cancelled':
      abandonChildren(state);
      setStatus(state, 'cancelled');
      state.blocked = [];
      break;
    case 'phase.entered':
      setStatus(state, 'working');
      if (state.phase !== entry.phase) state.carried = [];
      state.phase = entry.phase;
      if (!entry.keep_label) state.labelled = entry.phase;
      state.enteredAt = entry.seq;
      state.shown = [];
      state.blocked = [];
      if (entry.tree !== undefined) update(state, entry.phase, { baseline: entry.tree });
      break;
    case 'phase.reopened':
      reopen(state, entry);
      break;
    case 'phase.approved': {
      const before = phaseState(state, entry.phase);
      const { auto, actor: by, also_by: alsoBy, locks, appended, tree } = entry;
      update(state, entry.phase, {
        approval: { auto, by, alsoBy, locks, appended, tree },
        needsPerson: entry.auto && before.needsPerson,
        attempts: 0,
        changeRequests: 0,
        commands: entry.commands ?? before.commands,
      });
      recordExchange(state, entry, 'approved', entry.note);
      markPassed(state, entry.phase);
      break;
    }
    case 'phase.skipped':
      abandonChildren(state);
      update(state, entry.phase, {
        skipped: entry.via,
        wasReopened: false,
        commands: undefined,
        children: undefined,
        voidedAt: entry.seq,
      });
      recordExchange(state, entry, 'skipped', entry.note);
      markPassed(state, entry.phase);
      break;
    case 'gate.blocked':
      state.blocked = entry.reasons;
      state.blockedSummary = entry.summary;
      if (entry.attempt !== undefined) update(state, entry.phase, { attempts: entry.attempt });
      break;
    case 'review.requested':
      setStatus(state, 'awaiting_review');
      state.review = { id: entry.seq, at: entry.at, artifacts: entry.artifacts, tree: entry.tree };
      state.blocked = [];
      update(state, entry.phase, { commands: entry.commands });
      enqueuePost(state, 'review');
      break;
    case 'review.approved':
      state.review &&= { ...state.review, approvedBy: [...(state.review.approvedBy ?? []), entry.actor ?? ''] };
      recordExchange(state, entry, 'approved', entry.note);
      notify(state, 'waits');
      break;
    case 'review.changes_requested':
      update(state, entry.phase, { needsPerson: true, changeRequests: entry.round });
      break;
    case 'review.withdrawn':
      setStatus(state, 'working');
      break;
    case 'widget.presented':
      if (!waitsForAnswer(entry.widget)) {
        state.shown = [...state.shown, entry.widget].slice(-SHOWN_WIDGETS);
        break;
      }
      setStatus(state, 'awaiting_input');
      state.widget = entry.widget;
      state.widgetAt = entry.at;
      if (state.ticket) enqueuePost(state, 'widget');
      break;
    case 'widget.answered':
      if (state.widget && !entry.control)
        recordExchange(state, entry, 'answer', undecidedPart(state.widget, entry), entry.title);
      if (entry.carried !== undefined) state.carried.push(entry.carried);
      setStatus(state, 'working');
      break;
    case 'decision.recorded': {
      const { seq, phase, actor, type, subject, detail, rationale, asked, artifact, hash } = entry;
      state.decisions.set(seq, { seq, phase, actor, type, subject, detail, rationale, asked, artifact, hash });
      state.carried = [];
      break;
    }
    case 'decision.retracted':
      state.decisions.delete(entry.decision);
      break;
    case 'session.awaiting_input':
      setStatus(state, 'awaiting_input');
      state.question = { at: entry.at, text: entry.question };
      enqueuePost(state, 'question', entry.question);
      break;
    case 'session.reply_delivered':
      recordExchange(state, entry, 'reply', entry.text, state.question?.text);
      setStatus(state, 'working');
      break;
    case 'comment.ignored':
      if (entry.hint) enqueuePost(state, 'hint');
      break;
    case 'hook.degraded':
      state.degraded = [...new Set([...state.degraded, entry.hook])];
      state.permanentErrors = { ...state.permanentErrors, [entry.hook]: entry.permanent && entry.error };
      break;
    case 'hook.recovered':
      state.degraded = state.degraded.filter((hook) => hook !== entry.hook);
      state.permanentErrors = { ...state.permanentErrors, [entry.hook]: undefined };
      break;
    case 'hook.delivered':
      if (entry.label !== undefined) state.label = entry.label;
      if (entry.hook === 'comment') state.posts.delete(entry.post ?? 0);
      else if (entry.post === state.notification?.seq) state.notification = undefined;
      break;
    case 'guard.violated':
      state.violations.set(entry.path, { path: entry.path, change: entry.change, was: entry.was });
      break;
    case 'guard.cleared':
    case 'guard.accepted':
      for (const path of entry.paths) state.violations.delete(path);
      if (entry.event === 'guard.accepted') recordExchange(state, entry, 'accepted', entry.note);
      state.blocked = state.status === 'halted' ? state.blocked : [];
      break;
    case 'sandbox.allowed':
      state.allowed = [...state.allowed, { kind: entry.kind, target: entry.target }];
      recordExchange(state, entry, 'allowed', entry.note);
      break;
    case 'artifact.restored':
      state.blocked = [];
      break;
    case 'session.exited':
      break;
    default:
      throw new UnknownEvent((entry satisfies never as Entry).event);
  }
}

/** Changes the status, which closes any open review, question or widget. */
function setStatus(state: RunState, status: Status): void {
  state.status = status;
  state.movedAt = state.seq;
  state.review = undefined;
  state.question = undefined;
  if (state.widget) for (const { seq, kind } of state.posts.values()) if (kind === 'widget') state.posts.delete(seq);
  state.widget = undefined;
  state.stopped = undefined;
  notify(state, status === 'complete' && state.parent ? undefined : NOTIFICATIONS[status]);
}

function notify(state: RunState, kind: NotificationKind | undefined): void {
  state.notification = kind && state.team.notify?.includes(kind) ? { seq: state.seq, kind } : undefined;
}

/** Whatever a person or a child does may have removed the cause of a stop. */
function resume(state: RunState): void {
  if (state.stopped) [state.stopped, state.notification] = [undefined, undefined];
}

function update(state: RunState, phase: string, change: PhaseState): void {
  // V8 is several times slower to spread objects that come in so many shapes.
  state.phases.set(phase, Object.assign({}, state.phases.get(phase), change));
}

function markPassed(state: RunState, phase: string): void {
  state.passedAt = state.seq;
  state.conflicts = [];
  state.blocked = [];
  state.feedback.delete(phase);
  if (state.drafts.length > 0) state.drafts = state.drafts.filter((draft) => draft.phase !== phase);
}

function finishChild(state: RunState, { phase, name, locks }: Entry<'child.finished'>): void {
  const { children = [], finishedItems = [] } = phaseState(state, phase);
  const item = children.find((child) => child.name === name)?.item;
  state.blocked = [];
  resume(state);
  update(state, phase, {
    children: children.map((child) => (child.name === name ? { ...child, locks } : child)),
    finishedItems: item === undefined ? finishedItems : [...finishedItems, item],
  });
}

function abandonChildren(state: RunState): void {
  const ids = unfinishedChildren(state).map(({ id }) => id);
  if (ids.length > 0) state.abandoned = [...state.abandoned, ...ids];
}

/** Commands keep their snapshots, so their results are stale until they have been run again. */
function moveBase(
  state: RunState,
  { from, to, snapshots, settings, conflicts, recheck }: Entry<'run.base_moved'>,
): void {
  const moved = (tree?: string): string | undefined => tree && (snapshots[tree] ?? tree);
  state.base = to;
  state.needsRecheck = recheck;
  state.conflicts = [...new Set([...state.conflicts, ...conflicts])];
  state.finalTree = moved(state.finalTree);
  state.review &&= { ...state.review, tree: moved(state.review.tree) };
  if (state.settings && from !== to) state.settings = { ...state.settings, files: settings };
  for (const [id, { approval, baseline }] of state.phases)
    update(state, id, { baseline: moved(baseline), approval: approval && { ...approval, tree: moved(approval.tree) } });
}

function reopen(state: RunState, entry: Entry<'phase.reopened'>): void {
  const { seq, phase: to, from, via, note, archived, actor: by } = entry;
  let reached = false;
  if (via === 'reviewer') state.rounds = 0;
  abandonChildren(state);
  state.drafts = entry.drafts ?? [];
  for (const [id, phase] of state.phases) {
    if (reached) update(state, id, { voidedAt: seq });
    reached ||= id === to;
    if (reached)
      update(state, id, { approval: undefined, skipped: undefined, commands: undefined, children: undefined });
    if (via === 'reviewer' && (phase.attempts || phase.changeRequests))
      update(state, id, { attempts: 0, changeRequests: 0 });
  }
  update(state, to, via === 'reviewer' ? { wasReopened: true, needsPerson: true } : { wasReopened: true });
  const reasons = state.status === 'halted' ? state.blocked : [];
  const summary = via === 'blocked' || reasons.length > 0 ? state.blockedSummary : undefined;
  if (!state.feedback.has(from)) state.feedback.set(from, []);
  state.feedback.get(from)?.push({ seq, from, to, via, by, note, reasons, summary, archived });
}

function recordExchange(
  state: RunState,
  entry: Entry & { phase: string },
  kind: ReviewerMessage['kind'],
  answer?: string,
  question?: string,
): void {
  if (answer) state.exchanges.push({ seq: entry.seq, kind, phase: entry.phase, question, answer, by: entry.actor });
}

/** What an answer says beyond the decisions that it records. */
function undecidedPart(widget: Widget, { choose, confirm, carried }: Entry<'widget.answered'>): string {
  const picked = (widget.options ?? []).filter((option) => choose?.includes(option.id) && !recordedBy(widget, option));
  const none = choose?.length === 0 && 'None of the options.';
  const parts = [...picked.map(({ id, label }) => `${label} (${id})`), none, confirm === false && 'No.', carried];
  return parts.filter(Boolean).join('\n');
}

function enqueuePost(state: RunState, kind: OutboxItem['kind'], text?: string): void {
  if (state.tracked) state.posts.set(state.seq, { seq: state.seq, kind, phase: state.phase ?? '', text });
}
