import { expect, test } from 'vitest';
import { play, project, started } from '../../support/project.js';

const workflow = (review_if) => ({
  default_tier: 'quick',
  tiers: { quick: { auto_approve: ['work'] } },
  commands: { small: ['true'] },
  phases: [{ id: 'work', artifacts_out: ['plan.md'], review_if }],
});
const RISKY = { file_contains: ['plan.md', 'risky'] };
const LARGE = { not: { command_succeeds: 'small' } };
const claim = (text, command = { exit: 0 }) => [
  { command: { name: 'small', ...command } },
  { emit: { artifact: 'plan.md', text } },
  'complete',
];

test.each([
  ['false', claim('Safe.'), 'complete'],
  ['true', claim('It is risky.'), 'awaiting_review'],
  ['not to be evaluated', claim('Safe.', { error: 'timed out' }), 'awaiting_review'],
])('a review_if that is %s decides, whatever the tier', async (_, steps, status) => {
  expect(await play(workflow({ any: [RISKY, LARGE] }), { steps, expect: { status } })).toMatchObject({
    status: 'passed',
  });
});

test('check knows that one which always holds puts a person on every run', () => {
  const kinds = (condition) =>
    project({ 'workflow.yaml': { schema_version: 1, ...workflow(condition) } })
      .json('check')
      .findings.map(({ kind }) => kind);
  expect([kinds(RISKY), kinds({ file_exists: 'plan.md' })]).toEqual([['no_person'], []]);
});

test('mutation weakens it in each way, and writes the scenarios that notice', () => {
  const place = project({
    'workflow.yaml': { schema_version: 1, ...workflow({ any: [RISKY, LARGE] }) },
    'scenarios/safe/scenario.yaml': { steps: claim('Safe.'), expect: { status: 'complete' } },
  });
  const survivors = () => place.json('test --mutate').mutation.survivors.filter(({ kind }) => kind === 'review_if');
  expect(survivors()).toHaveLength(4);
  place.cli('test --suggest scenarios/suggested');
  expect(survivors()).toEqual([]);
});

test("a scenario for each of the proof's conditions can be suggested", () => {
  const gate = {
    prerequisites: [{ 'proof.passes': 'tests' }, { 'proof.explained': 'why.md' }],
    review_if: { 'proof.needs_review': 'tests' },
  };
  const place = project({
    'workflow.yaml': {
      schema_version: 1,
      uses: ['proof'],
      commands: { tests: ['npm', 'test'] },
      phases: [{ id: 'work', advance: 'auto', artifacts_optional: ['why.md'], ...gate }],
    },
    'scenarios/green/scenario.yaml': {
      steps: [{ command: { name: 'tests', exit: 0 } }, 'complete'],
      expect: { status: 'complete' },
    },
  });
  expect(place.json('test --suggest scenarios/suggested').mutation.survivors.length).toBeGreaterThanOrEqual(3);
  expect(place.json('test --mutate').mutation.survivors).toEqual([]);
});

test('the task document promises a review after a reopen, even of a phase that may pass if empty', async () => {
  const run = await started({ phases: [{ id: 'one', advance: 'auto_if_empty' }] });
  expect(await run.runtime.taskDocument('r')).toContain('A person reviews it unless it is empty.');
  await run.review('reopen', { phase: 'one' });
  expect(await run.runtime.taskDocument('r')).toContain('Then a person reviews it.');
});
