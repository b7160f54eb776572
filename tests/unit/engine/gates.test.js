import { expect, test } from 'vitest';
import { commandEvidence, truncateList } from '../../../src/engine/rules/locks.ts';
import { begun, engineFor, eventsOf } from '../../support/engine.js';

const commands = { tests: ['true'] };
const TESTS = { command_succeeds: 'tests' };
const gated = (prerequisites, more) =>
  begun({ commands, ...more, phases: [{ id: 'one', artifacts_optional: ['a.md', 'notes/'], prerequisites }] });

test.each([
  [{ exit: 3 }, 'The command tests failed with exit code 3.'],
  [{ exit: 3, output: `${'x'.repeat(4000)}\n` }, `The command tests failed with exit code 3:\n${'x'.repeat(4000)}`],
  [{ error: 'timed out', output: `y${'x'.repeat(4000)}` }, `The command tests timed out:\n… ${'x'.repeat(4000)}`],
])("a command's reason has the end of its output: %#", async (result, reason) => {
  const run = await gated([TESTS]);
  run.results.tests = result;
  expect(run.blocked('complete').reasons).toEqual([reason]);
});

test('"all" gives the reasons of what fails, and "any" lists its alternatives', async () => {
  const has = (text) => ({ file_contains: ['a.md', text] });
  const run = await gated([{ all: [has('A'), has('B')] }, { any: [has('C'), TESTS] }]);
  Object.assign(run, { artifacts: { 'a.md': 'A' }, results: { tests: { exit: 1, output: 'Red' } } });
  expect(run.blocked('complete').reasons).toEqual([
    'a.md lacks B.',
    'One of these must be put right:\n- a.md lacks C.\n- The command tests failed with exit code 1:\n  Red',
  ]);
  run.artifacts['a.md'] = 'A B C';
  expect(eventsOf(run.do('complete'))).toEqual(['review.requested']);
  expect(run.state.blocked).toEqual([]);
});

test('a condition on decisions needs its type, and its subject or file', async () => {
  const run = await gated(
    [{ decision_exists: 'a' }, { decision_subject_exists: ['a', 'x'] }, { file_confirmed: ['a.md', 'a'] }],
    { decisions: { a: ['one'], b: ['one'] } },
  );
  run.artifacts['a.md'] = 'A';
  const after = (decision, subject) => {
    run.do('present', {
      widget: { widget: 'artifact-gate', title: decision + subject, artifact: 'a.md', decision, subject },
    });
    run.do('answer', { answer: { confirm: true } });
    return run.try('complete').reasons;
  };
  const lacksX = 'No decision a about "x" stands. Ask a reviewer for it.';
  expect(after('b', 'x')).toEqual([
    'No decision a stands. Ask a reviewer for it.',
    lacksX,
    expect.stringContaining('a.md is not confirmed'),
  ]);
  expect([after('a', 'y'), after('a', 'x')]).toEqual([[lacksX], undefined]);
});

test('a folder with one unusable file neither exists nor is missing', async () => {
  const phases = [
    { id: 'one', artifacts_out: ['notes/'], advance: 'auto' },
    { id: 'two', prerequisites: [{ not: { file_exists: 'notes/' } }] },
  ];
  const run = await begun({ phases });
  run.artifacts = { 'notes/a.md': 'A', 'notes/b.md': 'B' };
  run.do('complete');
  run.faults['notes/b.md'] = 'is a link.';
  expect(run.blocked('complete').reasons).toEqual(['notes/b.md is a link.']);
});

test('private reasons have a summary, also at an approval, and a gate that holds has none', async () => {
  const secret = { file_contains: ['a.md', 'Secret'] };
  const run = await begun({
    commands,
    phases: [
      {
        id: 'one',
        role: 'tester',
        artifacts_out: ['a.md'],
        artifacts_optional: ['b.md'],
        private: ['a.md'],
        prerequisites: [secret, TESTS],
      },
      { id: 'two' },
    ],
  });
  run.results.tests = { exit: 0 };
  const must = 'It must be so that a.md contains "Secret".';
  expect(run.blocked('complete').summary).toEqual(['a.md is missing, empty or unusable.', must]);
  Object.assign(run, { artifacts: { 'a.md': 'Secret', 'b.md': 'B' }, faults: { 'b.md': 'is a link.' } });
  expect(run.blocked('complete').summary).toEqual(['The gate did not hold, for reasons that are private.']);
  run.faults = {};
  run.do('complete');
  const changed = 'a.md has changed since the review was requested.';
  run.artifacts['a.md'] = 'Secret too';
  expect([run.blocked('approve').summary, run.state.status]).toEqual([undefined, 'awaiting_review']);
  run.artifacts['a.md'] = 'Other';
  expect(run.blocked('approve')).toMatchObject({ reasons: [changed, 'a.md lacks Secret.'], summary: [changed, must] });
});

test('a condition that is false with no reason still blocks, and generated files are asked for only where there are any', async () => {
  const mute = { reads: () => ({}), describe: () => 'it is so', check: () => true };
  const phases = [{ id: 'one', prerequisites: [{ 'own.mute': true }] }];
  const run = await engineFor({ uses: ['own'], phases }, [{ name: 'own', conditions: { mute } }]);
  Object.assign(run.facts, { extension: () => ({ holds: false, reasons: [] }), generate: () => ['Generated.'] });
  run.start();
  expect(run.blocked('complete')).toMatchObject({ actor: 'agent', reasons: ['A prerequisite does not hold.'] });
});

test('an approval is for the review that it names, and for files that the person saw', async () => {
  const run = await begun({ phases: [{ id: 'one', artifacts_out: ['a.md'] }] });
  run.artifacts['a.md'] = 'A';
  run.do('complete');
  expect(run.refused('approve', { review: 2 })).toBe('Review 2 is not the open one. Look at review 3 of one first.');
  expect(run.try('approve', { drifted: true }).code).toBe('stale');
  run.artifacts['a.md'] = 'B';
  expect(eventsOf(run.try('approve', { drifted: true }).entries)).toEqual(['gate.blocked', 'review.requested']);
  expect(run.do('approve', { note: 'Fine' })[0]).toMatchObject({ note: 'Fine', tree: undefined });
});

test("a review covers the project's files from the first phase that writes or ticks, and a gate alone only in its own", async () => {
  const treesOf = async (...phases) => {
    const run = await begun({ phases: phases.map((more, index) => ({ id: `p${index}`, ...more })) });
    run.artifacts['a.md'] = '[ ] A';
    return phases.map(({ advance }) => {
      const [{ tree }] = run.do('complete');
      if (!advance) run.do('approve');
      return tree !== undefined;
    });
  };
  const [writes, advance] = [['app.js'], 'auto'];
  expect(await treesOf({}, { writes }, {})).toEqual([false, true, true]);
  expect(await treesOf({ artifacts_out: ['a.md'] }, { ticks: ['a.md'] })).toEqual([false, true]);
  expect(await treesOf({ writes, advance }, { advance })).toEqual([true, false]);
});

test("a command's result is kept through the approval, and is stale once a file under review changes", async () => {
  const phases = [{ id: 'one', writes: ['app.js'], prerequisites: [TESTS] }, { id: 'two' }];
  const run = await begun({ commands, phases });
  run.results.tests = { exit: 0 };
  run.do('complete');
  expect(run.do('approve', { note: '' })[0].note).toBeUndefined();
  expect(commandEvidence(run)).toEqual([{ command: 'tests', exit: 0, tree: '{}', phase: 'one', stale: false }]);
  run.files['app.js'] = 'New';
  expect(commandEvidence(run)).toMatchObject([{ stale: true }]);
});

test('a phase that may pass if empty looks at its own decisions, and at changes since it was first entered', async () => {
  const phases = [
    { id: 'one' },
    { id: 'two', advance: 'auto_if_empty', writes: ['app.js'] },
    { id: 'three', on_changes: 'two' },
  ];
  const run = await begun({ decisions: { a: ['one'] }, phases });
  run.do('present', { widget: { widget: 'freetext', title: 'Why?', decision: 'a' } });
  run.do('answer', { answer: { other: 'So' } });
  run.do('complete');
  run.do('approve');
  expect(run.do('complete')).toMatchObject([{ auto: true }, { phase: 'three', tree: undefined }]);
  run.files['app.js'] = 'New';
  run.do('complete');
  run.do('request_changes', { note: 'Again' });
  expect(eventsOf(run.do('complete'))).toEqual(['review.requested']);
});

test('a long list is cut, with a count of the rest', () => {
  expect([truncateList(['a', 'b'], 2), truncateList(['a', 'b', 'c'], 2)]).toEqual([
    ['a', 'b'],
    ['a', 'b', '… and 1 more.'],
  ]);
});

test('a phase whose reviewer asked for changes goes back to a person, even when it is empty', async () => {
  const run = await begun({ phases: [{ id: 'one', advance: 'auto_if_empty', artifacts_optional: ['a.md'] }] });
  run.artifacts['a.md'] = 'A';
  run.do('complete');
  run.do('request_changes', { note: 'Remove it' });
  run.artifacts = {};
  expect(eventsOf(run.do('complete'))).toEqual(['review.requested']);
});
