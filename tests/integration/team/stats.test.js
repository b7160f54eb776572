import { expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { BLOBS, LOGS } from '../../../src/store/layout.ts';
import { audit, CHROMIUM, visit } from '../../support/browser.js';
import { OWNER, started } from '../../support/project.js';
import { served } from '../../support/review.js';

const HOSTILE = '<img src=x onerror=alert(1)>';

/** A run that works for 60 s of its first 100, is blocked once, waits 300 s, is sent back, and completes. */
async function withHistory() {
  const began = Date.now() - 86_400_000;
  let seconds = 0;
  const at = (offset) => new Date(began + offset * 1000).toISOString();
  const run = await started(
    {
      name: 'flow',
      phases: [
        { id: 'plan', artifacts_out: ['plan.md'] },
        { id: 'ship', advance: 'auto' },
      ],
    },
    { clock: () => new Date(at(seconds)) },
  );
  const { store } = run.runtime;
  const session = async (seq, model, from, to, usage) => {
    for (const event of [
      { type: 'session', at: at(from), agent: 'pi', model },
      { type: 'usage', at: at(to), usage },
    ])
      await store.appendLog('r', LOGS.transcript(seq, 'plan'), event);
  };
  const steps = [
    [50, () => run.complete()],
    [100, () => run.write('runs/r/plan.md', 'Plan') ?? run.complete()],
    [400, () => run.review('request_changes', { note: 'More' })],
    [420, () => run.complete()],
    [450, () => run.review('approve')],
    [455, () => run.complete()],
  ];
  for (const [time, step] of steps) {
    seconds = time;
    await step();
  }
  await session(2, 'large', 40, 110, { turns: 3, input: 900, output: 100, cost: 0.5 });
  await session(7, HOSTILE, 400, 420, { turns: 1, input: 50, output: 50 });
  const proof = JSON.stringify({ findings: [{ kind: 'test_skipped' }, { kind: 'test_skipped' }] });
  for (const name of ['a'.repeat(64), 'b'.repeat(64), 'latest']) await store.putBlob('r', BLOBS.proof(name), proof);
  return run;
}

test('the figures add up to what happened', async () => {
  const run = await withHistory();
  expect(run.json('stats')).toEqual({
    ...{
      days: 30,
      runs: 1,
      unreadable: [],
      statuses: { complete: 1 },
      seconds: { working: 85, waiting: 330, idle: 40 },
    },
    usage: { turns: 4, input: 950, output: 150, cost: 0.5, unpriced: 100 },
    phases: [
      { phase: 'plan', seconds: { working: 80, waiting: 330, idle: 40 }, usage: expect.objectContaining({ turns: 4 }) },
      { phase: 'ship', seconds: { working: 5, waiting: 0, idle: 0 }, usage: { turns: 0, input: 0, output: 0 } },
    ],
    models: [
      { model: 'large', usage: { turns: 3, input: 900, output: 100, cost: 0.5 } },
      { model: HOSTILE, usage: { turns: 1, input: 50, output: 50 } },
    ],
    gates: [{ phase: 'plan', blocked: 1, passed: 2, reason: expect.stringContaining('plan.md') }],
    ways_back: [{ from: 'plan', to: 'plan', via: 'changes', count: 1 }],
    findings: [{ kind: 'test_skipped', count: 2 }],
  });
  expect(run.cli('stats').stdout).toMatch(
    /85 s working, 6 min waiting.*plan +80 s +6 min +40 s.*large +3 +1K +\$0\.50/s,
  );
  for (const flags of ['--days 0.5', '--workflow other']) expect(run.json(`stats ${flags}`).runs).toBe(0);
});

test('a damaged run is named, and hides no other', async () => {
  const run = await withHistory();
  await run.runtime.start((await loadWorkflow(run.root, { root: run.root })).workflow, {
    id: 'bad',
    task: 'Task',
    by: OWNER,
  });
  run.write('.runthrough/runs/bad/ledger.jsonl', 'nonsense\n');
  expect(run.json('stats')).toMatchObject({ runs: 1, unreadable: ['bad'] });
});

test.runIf(CHROMIUM)('the page draws each table', async () => {
  const { page, errors, sees } = await visit((await served(await withHistory())).url);
  await page.getByRole('link', { name: 'Stats' }).click();
  await sees(HOSTILE);
  expect(await page.getByRole('table').count()).toBe(6);
  const widths = await page
    .locator('.stacked')
    .first()
    .locator('i')
    .evaluateAll((bars) => bars.map(({ style }) => Math.round(Number.parseFloat(style.width))));
  expect([widths, await audit(page, 'stats'), errors]).toEqual([[18, 73, 9], [], []]);
});
