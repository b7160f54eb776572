// A run's base moves when the default branch is merged into its branch.

import { commandsRunBy, describeCondition, leavesOf } from '../../workflow/condition.js';
import { seesReasons } from '../../workflow/privacy.js';
import { type Phase, phaseOf, phasesThrough, positionOf } from '../../workflow/workflow.js';
import type { BaseMove, CommandExit } from '../entries.js';
import { type EvalContext, evaluate } from '../rules/conditions.js';
import { reasonForReview } from '../rules/gate.js';
import { truncateList } from '../rules/locks.js';
import { phaseState } from '../state.js';
import { Refusal, type Transaction } from '../transaction.js';
import { goBack, lastWriter, reopenTarget } from './transitions.js';

const listed = (paths: string[]): string => truncateList(paths).join('\n');

/** Records a new base. A conflict goes to the agent as work. */
export function moveBase(tx: Transaction, move: BaseMove, resolver?: string): void {
  const { state } = tx;
  if (state.status !== 'complete') tx.requireOpen('move the base');
  if (state.base !== move.from) throw new Refusal('stale', 'Another command has moved the base already.');
  const writer = lastWriter(tx);
  const hasConflicts = move.conflicts.length > 0 && resolver !== undefined;
  const needsRecheck = !hasConflicts && writer !== undefined && (writer.id !== state.phase || isPassed(tx, writer));
  tx.actor = 'runthrough';
  tx.record({ event: 'run.base_moved', phase: state.phase, ...move, recheck: needsRecheck || undefined });
  if (!hasConflicts) return;
  const work = `Other people's changes were merged in, and these files conflict with them. Make each one do what both sides \
meant, and remove any conflict markers. Where there are none, one side deleted or renamed the file, a folder has its name, or it is not text.`;
  goBack(tx, phaseOf(tx.workflow, resolver), 'sync', `${work}\n${listed(move.conflicts)}`);
}

/** Lets the approvals stand on a new base if the run's own change is the same, and its gates' commands still pass. */
export function recheck(tx: Transaction): void {
  const { workflow, state, facts } = tx;
  if (!state.needsRecheck) return;
  tx.actor = 'runthrough';
  const writer = lastWriter(tx);
  const passed = phasesThrough(workflow, state.phase)
    .slice(writer ? positionOf(workflow, writer.id) : workflow.phases.length)
    .filter((phase) => isPassed(tx, phase));
  const commands: Record<string, CommandExit[]> = {};
  const finish = (target?: Phase, note = ''): void => {
    tx.record({ event: 'run.rechecked', phase: state.phase, commands: target ? {} : commands });
    if (target) goBack(tx, target, 'sync', note);
  };

  const tree = state.review?.tree ?? passed.map(({ id }) => phaseState(state, id).approval?.tree).findLast(Boolean);
  const changed = tree ? facts.changedSince(tree, { phases: phasesThrough(workflow, state.phase), ticks: [] }) : [];
  if (changed.length > 0)
    return void finish(
      writer,
      `After the merge, the run's own change differs in these files. Check them.\n${listed(changed)}`,
    );

  for (const phase of passed.filter(({ id }) => phaseState(state, id).commands?.length)) {
    const exits = new Map<string, number>();
    const context: EvalContext = { workflow, state, facts: facts.inPhase?.(phase.id) ?? facts, archived: [], exits };
    for (const condition of phase.prerequisites) {
      if (leavesOf(condition).flatMap(commandsRunBy).length === 0) continue;
      const {
        holds,
        reasons,
        summary = [`It must be so that ${describeCondition(condition)}.`],
      } = evaluate(condition, context);
      if (holds === true) continue;
      const target =
        holds === false && phase.on_blocked
          ? reopenTarget(tx, phase.on_blocked.reopen)
          : holds === false
            ? writer
            : phase;
      const said = seesReasons(workflow, phase) ? reasons : summary;
      return void finish(target, [`On the new base, the gate of ${phase.id} no longer holds.`, ...said].join('\n'));
    }
    const because = phaseState(state, phase.id).approval?.auto && reasonForReview(phase.review_if, context);
    if (because) return void finish(phase, because);
    commands[phase.id] = [...exits].map(([command, exit]) => ({ command, exit, tree: facts.tree() }));
  }
  finish();
}

/** Whether a phase's gate has passed, with or without its review. */
function isPassed({ state }: Transaction, { id }: Phase): boolean {
  return phaseState(state, id).approval !== undefined || (id === state.phase && state.review !== undefined);
}
