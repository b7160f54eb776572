import { lookUp, type Phase, phaseIdsOf, positionOf } from '../../workflow/workflow.js';
import type { Start } from '../commands.js';
import { tamperings } from '../rules/gate.js';
import { declaredSkip, requireSkipAllowed } from '../rules/invariants.js';
import { brokenLocks } from '../rules/locks.js';
import { Refusal, requireText, type Turn, unknownName } from '../transaction.js';
import { discard, goBack, goForward } from './transitions.js';

export function start(turn: Turn, command: Start): void {
  const { workflow } = turn;
  const { run, task, skip = [], tier = workflow.default_tier, base, tracked = false, ticket, worktree } = command;
  if (turn.state.seq > 0) throw new Refusal(`The run ${turn.state.id} has already started.`);
  requireText(task, 'The task');
  if (tier !== undefined && !lookUp(workflow.tiers, tier)) throw unknownName('tier', tier, Object.keys(workflow.tiers));
  for (const id of skip) requireSkippable(turn, namedPhase(turn, id));
  const { actor } = turn;
  turn.record({
    event: 'run.started',
    actor,
    run,
    task,
    tier: tier ?? null,
    base: base ?? null,
    skip,
    refactor: command.refactor || undefined,
    tracked,
    ticket,
    worktree,
    settings: command.settings,
    workflow,
  });
  for (const { id } of workflow.phases) if (declaredSkip(turn, id)) requireSkipAllowed(turn, id);
  goForward(turn, 0);
}

export function reopen(turn: Turn, id: string, note = ''): void {
  const { workflow, state } = turn;
  const target = namedPhase(turn, id);
  if (state.status !== 'complete') {
    turn.requireOpen('reopen a phase');
    if (positionOf(workflow, id) > positionOf(workflow, state.phase)) {
      throw new Refusal(`Cannot reopen ${id}: the run has not reached it. Name ${state.phase} or an earlier phase.`);
    }
  }
  goBack(turn, target, 'reviewer', note);
}

export function skip(turn: Turn, note: string | undefined): void {
  turn.requireOpen('skip a phase');
  const { phase, actor } = turn;
  requireSkippable(turn, phase);
  requireSkipAllowed(turn, phase.id);
  const broken = tamperings(turn);
  if (broken.length > 0) {
    turn.block(broken);
    return;
  }
  const reason = 'A reviewer skipped it.';
  turn.record({
    event: 'phase.skipped',
    phase: phase.id,
    actor,
    via: 'reviewer',
    reason,
    note: note || undefined,
    ...discard(turn, [phase]),
  });
  goForward(turn, positionOf(turn.workflow, phase.id) + 1);
}

export function restore(turn: Turn): void {
  if (turn.state.status !== 'complete') turn.requireOpen('restore artifacts');
  const broken = brokenLocks(turn);
  if (broken.length === 0) throw new Refusal('There is nothing to restore: every approved artifact is as it was.');
  for (const { phase, path, change, lock } of broken) {
    if (lock && !turn.facts.hasCopy(lock)) {
      throw new Refusal(`The stored copy of ${path} is lost. Put the file back by hand, or reopen ${phase}.`);
    }
    const archived = change === 'deleted' ? [] : [path];
    turn.record({ event: 'artifact.restored', phase, actor: turn.actor, path, copy: lock?.copy, archived });
  }
}

export function cancel(turn: Turn, note: string | undefined): void {
  turn.requireOpen('cancel');
  turn.record({ event: 'run.cancelled', phase: turn.state.phase, actor: turn.actor, note: note || undefined });
}

function namedPhase({ workflow }: Turn, id: string): Phase {
  const phase = workflow.phases.find((one) => one.id === id);
  if (phase) return phase;
  throw unknownName('phase', id, phaseIdsOf(workflow));
}

function requireSkippable({ workflow }: Turn, phase: Phase): void {
  if (phase.skippable) return;
  const others = workflow.phases.filter((one) => one.skippable).map((one) => one.id);
  const choices = others.length > 0 ? `These are: ${others.join(', ')}.` : 'No phase of this workflow is.';
  throw new Refusal(`Cannot skip ${phase.id}: it is not skippable. ${choices}`);
}
