import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Runtime } from '../../../src/index.ts';
import { findOrphan } from '../../../src/scenario/run/conformance.ts';
import { look, withChildren } from '../../support/children.js';
import { fuzzing } from '../../support/fuzz.js';
import { ENV, ROOT } from '../../support/project.js';

const WAIT = { id: 'wait' };
const REVIEWS = { id: 'reviews', parallel: { a: look('a'), b: look('b'), c: look('c') } };
const building = (concurrency) => ({ id: 'build', for_each: { items: 'plan.md', workflow: 'work.yaml', concurrency } });

const at =
  (phases, steps = () => {}) =>
  async () => {
    const run = await withChildren(phases, { plan: '- [ ] One\n- [ ] Two\n- [ ] Three\n' });
    await steps(run);
    return run;
  };
const claimed = (run) => run.complete();
const written = (run) => run.runtime.write('r.1', 'src/one.js', '1');

const CASES = [
  ['starting children', 'approve r', at([WAIT, REVIEWS], claimed)],
  ['starting children in worktrees', 'approve r', at([WAIT, building(2)], claimed)],
  ['ending a child and starting the next', 'complete r.1', at([building(1)], written)],
  ['merging a child', 'complete r.1', at([building(2)], written)],
  [
    'going back',
    'reopen r --phase reviews',
    at([REVIEWS], (run) => run.finish('r.a', { 'runs/r/reviews/a/notes.md': 'A' })),
  ],
  ['cancelling', 'cancel r', at([building(2)], written)],
];

/** The whole tree, once the next command has finished what was left. */
async function treeOf(place) {
  const runtime = new Runtime({ root: place.root, env: ENV });
  await runtime.advance('r');
  const ledgers = new Map();
  for (const id of (await runtime.list()).map((run) => run.id).sort()) ledgers.set(id, await runtime.log(id));
  expect(findOrphan(ledgers)).toBeUndefined();
  return {
    events: [...ledgers].map(([id, entries]) => `${id}: ${entries.map(({ event }) => event).join(' ')}`),
    flaws: await runtime.verify('r'),
    files: place.git('status', '--short', '--untracked-files=all'),
    plan: place.read('runs/r/plan.md'),
    worktrees: place.git('worktree', 'list').trim().split('\n').length,
  };
}

const { seed, numRuns } = fuzzing(4 * CASES.length);
const moments = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: numRuns * 20 });
const killer = (change) => ({
  node: ['--require', join(ROOT, 'tests/support/kill-at.cjs')],
  env: { KILL_AT: String(change) },
});

test.for(CASES)(
  'a kill while %s leaves no orphan and no duplicate',
  { timeout: 3_600_000 },
  async ([, command, prepare]) => {
    const unharmed = await prepare();
    const before = await treeOf(unharmed);
    expect(unharmed.cli(command).status).toBe(0);
    const expected = await treeOf(unharmed);
    expect(expected).not.toEqual(before);

    // A moment is the number of a change to the disk, and the range shrinks to those that the command makes.
    let span = 400;
    for (let kills = 0; kills < numRuns / CASES.length; ) {
      const place = await prepare();
      const change = 1 + Math.floor((span * moments.pop()) / 1000);
      if (place.cli(command, killer(change)).signal) kills += 1;
      else span = change - 1;
      const found = await treeOf(place);
      if (JSON.stringify(found.events) === JSON.stringify(before.events)) place.cli(command);
      expect(await treeOf(place), `change ${change}`).toEqual(expected);
      rmSync(place.root, { recursive: true, force: true, maxRetries: 5 });
    }
  },
);
