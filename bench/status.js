import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { put } from './eight-phases.js';
import { bareNode, CLI, median, timeNode } from './measure.js';

const FIXTURES = new URL('../workflows/delivery/scenarios/_steps/artifacts/', import.meta.url);

/** Makes a delivery run that is in implementation, with four locks to check and its tasks ticked. */
export function ticked(root, env) {
  timeNode([CLI, 'start', 'delivery', 'Time the status command', '--id', 'run'], root, env);
  for (const name of ['requirements.md', 'design.md', 'testing-plan.md', 'tasks.md']) {
    cpSync(new URL(name, FIXTURES), join(root, 'runs/run', name));
    for (const command of ['complete', 'approve']) timeNode([CLI, command], root, env);
  }
  cpSync(new URL('tasks-done.md', FIXTURES), join(root, 'runs/run/tasks.md'));
}

export function statusAgainstBareNode(root, env) {
  const pairs = Array.from({ length: 31 }, () => [bareNode(), timeNode([CLI, 'status'], root, env).ms]);
  const [bare, ours] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  return { value: ours / bare, detail: `${ours.toFixed(0)} against ${bare.toFixed(0)} ms` };
}

export function status(root) {
  put(join(root, 'runthrough.yaml'), '');
  ticked(root);
  return [{ name: 'status, against node -e 0', most: 2.5, ...statusAgainstBareNode(root) }];
}
