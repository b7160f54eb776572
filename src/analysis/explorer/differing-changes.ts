// `decide` does not check what an agent writes. So where workflows in lockstep differ in that, the difference is tried here.
import { matchesWrites } from '../../checkout/write-scope.js';
import { type Phase, phaseOf } from '../../workflow/workflow.js';
import { samplePaths } from './glob-samples.js';
import { type StateNode, type StateSpace, withStep } from './state-space.js';
import { afterAppending } from './symbolic-file.js';

/** The writes and appends in a phase that only some of the workflows allow. Each ends its path. */
export function* differingChanges(space: StateSpace, node: StateNode, phase: Phase): Generator<StateNode> {
  if (space.workflows.length === 1) return;
  const phases = space.workflows.map((one) => phaseOf(one, phase.id));
  const end: StateNode = { ...node, entries: [], differs: true };
  for (const path of phase.appends ?? []) {
    const file = node.facts.files.get(path);
    if (file && phases.some(({ appends }) => !appends?.includes(path)))
      yield withStep(end, { kind: 'file', phase: phase.id, path, file: afterAppending(file), how: 'appended' });
  }
  if (phases.every(({ writes }) => writes.join('\n') === phase.writes.join('\n'))) return;
  for (const path of samplePaths(space.workflow, phases)) {
    const isAllowed = matchesWrites(phase, path);
    if (phases.some((other) => matchesWrites(other, path) !== isAllowed))
      yield withStep(end, { kind: 'write', phase: phase.id, path, isAllowed });
  }
}
