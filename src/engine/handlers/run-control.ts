import { resolveInputs } from '../../workflow/inputs.js';
import { lookUp, type Phase, phaseIdsOf, positionOf } from '../../workflow/workflow.js';
import type { StartCommand } from '../commands.js';
import { approvalsOf, whyNotApprover } from '../rules/approvals.js';
import { blockIfTampered } from '../rules/gate.js';
import { declaredSkip, requireSkipAllowed } from '../rules/invariants.js';
import { brokenLocks } from '../rules/locks.js';
import { Refusal, requireText, type Transaction } from '../transaction.js';
import { discard, goBack, goForward } from './transitions.js';

/** Pins the workflow in the run's first entry, and enters the first phase that is not skipped. */
export function start(tx: Transaction, command: StartCommand): void {
  if (command.parent) tx.actor = command.by.name;
  const { workflow, actor } = tx;
  const { run, task, skip = [], tier = workflow.default_tier, base, tracked = false, ticket, worktree } = command;
  if (tx.state.seq > 0) throw new Refusal('run_exists', `The run ${tx.state.id} has already started.`);
  requireText(task, 'The task');
  if (tier !== undefined && !lookUp(workflow.tiers, tier)) throw unknownName('tier', tier, Object.keys(workflow.tiers));
  const { inputs, errors } = resolveInputs(workflow.inputs, command.inputs);
  if (errors.length > 0) throw new Refusal('invalid_argument', errors.join('\n'));
  for (const id of skip) requireSkippable(tx, namedPhase(tx, id));
  tx.record({
    event: 'run.started',
    actor,
    run,
    task,
    tier: tier ?? null,
    base: base ?? null,
    skip,
    inputs: workflow.inputs && inputs,
    parent: command.parent,
    allowed: command.allowed,
    starter: command.starter,
    queued: command.queued,
    review_rules: command.review_rules,
    notify: command.notify,
    refactor: command.refactor || undefined,
    tracked,
    ticket,
    worktree,
    branch: command.branch,
    settings: command.settings,
    workflow,
  });
  for (const id of skip) requireMaySkip(tx, id);
  for (const { id } of workflow.phases) if (declaredSkip(tx, id)) requireSkipAllowed(tx, id);
  goForward(tx, 0);
}

/** Sends the run back to a phase that it has reached. It also works on a complete run. */
export function reopen(tx: Transaction, id: string, note = '', keepDrafts = false): void {
  const { workflow, state } = tx;
  const target = namedPhase(tx, id);
  if (state.status !== 'complete') {
    tx.requireOpen('reopen a phase');
    if (positionOf(workflow, id) > positionOf(workflow, state.phase)) {
      const remedy = `Name ${state.phase} or an earlier phase.`;
      throw new Refusal('not_allowed', `Cannot reopen ${id}: the run has not reached it. ${remedy}`);
    }
  }
  goBack(tx, target, 'reviewer', note, keepDrafts);
}

/** Skips the current phase and discards what it produced, unless the workflow or an invariant forbids that. */
export function skip(tx: Transaction, note: string | undefined): void {
  tx.requireOpen('skip a phase');
  const { phase, actor } = tx;
  requireSkippable(tx, phase);
  requireMaySkip(tx, phase.id);
  requireSkipAllowed(tx, phase.id);
  if (blockIfTampered(tx)) return;
  const why = { via: 'reviewer', reason: 'A reviewer skipped it.', note: note || undefined } as const;
  tx.record({ event: 'phase.skipped', phase: phase.id, actor, ...why, ...discard(tx, [phase]) });
  goForward(tx, positionOf(tx.workflow, phase.id) + 1);
}

/** Puts every approved artifact back as it was locked, and archives whatever is there instead. */
export function restore(tx: Transaction): void {
  if (tx.state.status !== 'complete') tx.requireOpen('restore artifacts');
  const broken = brokenLocks(tx);
  if (broken.length === 0)
    throw new Refusal('nothing_to_do', 'There is nothing to restore: every approved artifact is as it was.');
  for (const { phase, path, change, lock } of broken) {
    if (lock && !tx.facts.hasCopy(lock)) {
      const remedy = `Put the file back by hand, or reopen ${phase}.`;
      throw new Refusal('not_found', `The stored copy of ${path} is lost. ${remedy}`);
    }
    const archived = change === 'deleted' ? [] : [path];
    tx.record({ event: 'artifact.restored', phase, actor: tx.actor, path, copy: lock?.copy, archived });
  }
}

/** Ends an open run for good: a cancelled run cannot be reopened. */
export function cancel(tx: Transaction, note: string | undefined): void {
  tx.requireOpen('cancel');
  tx.record({ event: 'run.cancelled', phase: tx.state.phase, actor: tx.actor, note: note || undefined });
}

/** Nobody gets past a review by skipping it who could not have approved it. */
function requireMaySkip({ state, actor }: Transaction, phase: string): void {
  const approvals = approvalsOf(state, phase);
  const barred = whyNotApprover(approvals && { ...approvals, given: [] }, actor);
  if (barred) throw new Refusal('not_reviewer', `Only someone who may approve ${phase} can skip it. ${barred}`);
}

function namedPhase({ workflow }: Transaction, id: string): Phase {
  const phase = workflow.phases.find((one) => one.id === id);
  if (phase) return phase;
  throw unknownName('phase', id, phaseIdsOf(workflow));
}

function unknownName(kind: string, name: string, known: string[]): Refusal {
  const choices = known.length > 0 ? `Use one of: ${known.join(', ')}.` : 'The workflow has none.';
  return new Refusal('invalid_argument', `There is no ${kind} "${name}". ${choices}`);
}

function requireSkippable({ workflow }: Transaction, phase: Phase): void {
  if (phase.skippable) return;
  const others = workflow.phases.filter((one) => one.skippable).map((one) => one.id);
  const choices = others.length > 0 ? `These are: ${others.join(', ')}.` : 'No phase of this workflow is.';
  throw new Refusal('not_allowed', `Cannot skip ${phase.id}: it is not skippable. ${choices}`);
}
