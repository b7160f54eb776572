// The review rules of `reviewers` in runthrough.yaml.
import { expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { project, started } from '../../support/project.js';

const PHASES = [{ id: 'plan', artifacts_out: ['plan.md'], skippable: true }, { id: 'ship' }];
const people = ['owner', 'Ann', 'ben', 'cy'];

async function underReview(rules, options) {
  const files = { 'runthrough.yaml': { reviewers: { people, ...rules } } };
  const run = await started({ phases: PHASES }, { reviewers: undefined, files, ...options });
  await run.runtime.write('r', 'runs/r/plan.md', 'Plan');
  await run.complete();
  return {
    ...run,
    as: (name, kind = 'approve', more = {}) => run.runtime.execute('r', { kind, by: { name }, ...more }),
  };
}

test('two approvals must come from two people, and both are recorded', async () => {
  const run = await underReview({ approvals: 2 });
  expect((await run.as('ann', 'approve', { note: 'Mind the cache' })).entries).toMatchObject([
    { event: 'review.approved' },
  ]);
  expect(await run.as('ANN')).toMatchObject({ code: 'not_reviewer', reasons: [expect.stringContaining('already')] });
  expect((await run.status()).review.approvals).toEqual({ needed: 2, given: ['ann'] });
  expect((await run.as('ben')).entries[0]).toMatchObject({ event: 'phase.approved', actor: 'ben', also_by: ['ann'] });
  expect((await run.status()).phases[0].by).toBe('ann and ben');
  expect(await run.runtime.taskDocument('r')).toContain('Mind the cache');
});

test('two people who approve at the same moment both count', async () => {
  const run = await underReview({ approvals: 2 });
  const results = await Promise.all([run.as('ann'), run.as('ben')]);
  expect([results.map(({ outcome }) => outcome), (await run.status()).phase]).toEqual([
    ['accepted', 'accepted'],
    'ship',
  ]);
});

test('an approval does not outlast the files that it was for', async () => {
  const run = await underReview({ approvals: 2 });
  await run.as('ann');
  run.write('runs/r/plan.md', 'Another plan');
  expect((await run.as('ben')).outcome).toBe('blocked');
  await run.as('ben');
  expect((await run.status()).review.approvals.given).toEqual(['ben']);
});

test.each([
  [{ not_starter: true }, 'owner', 'started this run'],
  [{ phases: { plan: { people: ['cy'] } } }, 'ann', 'Only these may approve'],
])('%j keeps %s from approving or skipping, even at the terminal', async (rules, name, reason) => {
  const run = await underReview(rules);
  for (const kind of ['approve', 'skip'])
    expect((await run.runtime.execute('r', { kind, by: { name, atTerminal: true } })).reasons[0]).toContain(reason);
  const comment = { id: '1', author: name, body: '/approve', at: '2999-01-01T00:00:00Z' };
  expect((await run.runtime.comment('r', comment)).entries).toMatchObject([{ reason: 'not_approver' }]);
  expect((await run.as('cy')).outcome).toBe('accepted');
});

test('a run keeps the rules that it began with, until it is repinned', async () => {
  const run = await underReview({ approvals: 2, phases: { ship: { approvals: 1 } } });
  run.write('runthrough.yaml', { reviewers: people });
  await run.as('ann');
  expect([(await run.status()).phase, (await run.runtime.outdated('r')).changed_settings]).toEqual([
    'plan',
    ['the review rules or notifications'],
  ]);
  await run.runtime.repin('r', { name: 'ann' });
  await run.complete();
  await run.as('ann');
  expect((await run.status()).phase).toBe('ship');
});

test("a child has its parent's rules, and its starter", async () => {
  const files = {
    'runthrough.yaml': { reviewers: { people, not_starter: true } },
    'child.yaml': { schema_version: 1, phases: [{ id: 'look' }] },
  };
  const { runtime } = await started(
    { phases: [{ id: 'all', parallel: { a: { workflow: 'child.yaml' } } }] },
    { reviewers: undefined, files },
  );
  await runtime.execute('r.a', { kind: 'complete' });
  expect((await runtime.execute('r.a', { kind: 'approve', by: { name: 'owner' } })).reasons[0]).toContain(
    'owner started',
  );
});

test.each([
  [{ reviewers: { people: ['ann'], approvals: 2 } }, 'only 1 may give one'],
  [{ reviewers: { people: ['ann', 'ben'], approvals: 2, not_starter: 'maybe' } }, 'not_starter'],
  [{ reviewers: { people: ['ann'], phases: { plan: { people: ['ben'] } } } }, 'Add "ben"'],
  [{ reviewers: { phases: { plann: { approvals: 2 } } } }, '"plan"'],
  [{ reviewers: { aprovals: 2 } }, '"approvals"'],
  [{ store: 'postgres://me@host/runs' }, 'Name the variable'],
  [{ notify: { webhook: 'https://hooks.example.com/x' } }, 'Name the variable'],
  [{ notify: { page: 'https://runs.example.com' } }, 'either "webhook" or "command"'],
  [{ notify: { command: ['tell'], page: 'http://localhost:4747/?token=abc' } }, 'no token'],
])('%j is refused', async (settings, text) => {
  const { root } = project({ 'workflow.yaml': { schema_version: 1, phases: PHASES }, 'runthrough.yaml': settings });
  await expect(loadWorkflow(root, { root })).rejects.toThrow(text);
});
