import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { put } from './eight-phases.js';
import { bareNode, CLI, median, timeNode } from './measure.js';

const FIXTURES = new URL('../workflows/delivery/scenarios/_steps/artifacts/', import.meta.url);

/** `status` on a delivery run in implementation, with four locks to check and its tasks ticked. */
export function status(root) {
  put(join(root, 'runthrough.yaml'), '');
  timeNode([CLI, 'start', 'delivery', 'Time the status command', '--id', 'run'], root);
  for (const name of ['requirements.md', 'design.md', 'testing-plan.md', 'tasks.md']) {
    cpSync(new URL(name, FIXTURES), join(root, 'runs/run', name));
    for (const command of ['complete', 'approve']) timeNode([CLI, command], root);
  }
  cpSync(new URL('tasks-done.md', FIXTURES), join(root, 'runs/run/tasks.md'));
  const pairs = Array.from({ length: 31 }, () => [bareNode(), timeNode([CLI, 'status'], root).ms]);
  const [bare, ours] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  const detail = `${ours.toFixed(0)} against ${bare.toFixed(0)} ms`;
  return [{ name: 'status, against node -e 0', value: ours / bare, most: 2.5, detail }];
}
