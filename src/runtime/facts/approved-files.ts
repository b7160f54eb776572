import { matchesWrites } from '../../checkout/write-scope.js';
import { phaseState } from '../../engine/state.js';
import { type Phase, phasesThrough } from '../../workflow/workflow.js';
import type { FactLoader } from './fact-loader.js';

/** Compares each file with the last approval that covered it, and with the run's end. An automatic approval covers only its phase's `writes`. */
export function changedSinceApproval(facts: FactLoader): string[] {
  const { workflow, state } = facts.run;
  const since = (tree: string | undefined, phases: Phase[]): string[] =>
    tree === undefined ? [] : facts.changedSince(tree, { phases, ticks: [] });
  let changed: string[] = [];
  for (const phase of workflow.phases) {
    const { approval } = phaseState(state, phase.id);
    if (approval?.tree === undefined) continue;
    const covered = approval.auto ? [phase] : phasesThrough(workflow, phase.id);
    changed = [
      ...changed.filter((path) => !covered.some((one) => matchesWrites(one, path))),
      ...since(approval.tree, covered),
    ];
  }
  return [...new Set([...changed, ...since(state.finalTree, workflow.phases)])];
}
