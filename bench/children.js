import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { checkWorkflow, loadWorkflow, Runtime } from '../dist/index.js';
import { parallelReviews } from './agents.js';
import { put } from './eight-phases.js';
import { median } from './measure.js';

const env = { PATH: process.env.PATH };
const CHILD = {
  inputs: { focus: { default: 'all' } },
  phases: [
    {
      ...{
        id: 'work',
        prompt: 'Look at {inputs.focus}.',
        writes: ['src/**'],
        artifacts_out: ['notes.md'],
        advance: 'auto',
      },
      prerequisites: [{ file_has_checkboxes: 'notes.md' }],
    },
  ],
};

function load(scratch, phase) {
  const root = mkdtempSync(join(scratch, 'project-'));
  const phases = [
    { id: 'plan', artifacts_out: ['plan.md'], advance: 'auto' },
    { id: 'each', ...phase },
  ];
  put(join(root, 'child.yaml'), JSON.stringify({ schema_version: 1, ...CHILD }));
  put(join(root, 'workflow.yaml'), JSON.stringify({ schema_version: 1, phases }));
  for (const command of ['init', 'add .', '-c user.name=Bench -c user.email=bench@localhost commit -m Begin'])
    execFileSync('git', command.split(' '), { cwd: root, env, stdio: 'ignore' });
  return loadWorkflow(root, { root });
}

/** Gives a function that times one check of so many children, with no start of a process to hide the difference. */
async function checking(scratch, count) {
  const children = Array.from({ length: count }, (_, at) => [
    `c${at}`,
    { workflow: 'child.yaml', inputs: { focus: `part ${at}` } },
  ]);
  const gate = { prerequisites: [{ checkboxes_done: 'each/' }], on_blocked: { reopen: 'plan', attempts: 3 } };
  const loaded = await load(scratch, { parallel: Object.fromEntries(children), ...gate });
  return () => {
    const began = performance.now();
    assert.ok(checkWorkflow(loaded).proved);
    return performance.now() - began;
  };
}

/** The time for each item's child to write a project file and an artifact, and to claim its phase. */
async function working(scratch, count) {
  const { root, workflow } = await load(scratch, {
    for_each: { items: 'plan.md', workflow: 'child.yaml' },
    advance: 'auto',
  });
  const runtime = new Runtime({ root, env });
  const items = Array.from({ length: count }, (_, at) => at + 1);
  await runtime.start(workflow, { id: 'r', task: 'Task', by: { name: 'bench' } });
  await runtime.write('r', 'runs/r/plan.md', items.map((item) => `- [ ] Item ${item}\n`).join(''));
  const began = performance.now();
  await runtime.execute('r', { kind: 'complete' });
  for (const item of items) {
    await runtime.write(`r.${item}`, `src/${item}.js`, 'Code\n');
    await runtime.write(`r.${item}`, `runs/r/each/${item}/notes.md`, '- [x] Done\n');
    await runtime.execute(`r.${item}`, { kind: 'complete' });
  }
  await runtime.advance('r');
  assert.equal((await runtime.status('r')).status, 'complete');
  return performance.now() - began;
}

async function ratio(name, most, rounds, large, small) {
  await small();
  const times = [];
  for (let round = 0; round < rounds; round++) times.push([await large(), await small()]);
  const [more, fewer] = [0, 1].map((side) => median(times.map((pair) => pair[side])));
  return { name, value: more / fewer, most, detail: `${more.toFixed(1)} and ${fewer.toFixed(1)} ms` };
}

export async function children(scratch) {
  return [
    await ratio('check of 20 children, against 2', 1.5, 101, await checking(scratch, 20), await checking(scratch, 2)),
    await ratio(
      'A for_each of 200 items, against 20',
      12,
      3,
      () => working(scratch, 200),
      () => working(scratch, 20),
    ),
    ...parallelReviews(scratch),
  ];
}
