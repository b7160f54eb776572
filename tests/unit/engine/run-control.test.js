import { expect, test } from 'vitest';
import { evolve, UnknownEvent } from '../../../src/engine/evolve.ts';
import { emptyState, isOpen, STATUSES } from '../../../src/engine/state.ts';
import { begun, engineFor, eventsOf } from '../../support/engine.js';

const START = { run: 'r', task: 'A task' };
const skippable = true;
const RETRY = { commands: { tests: ['true'] } };
const retrying = (id, reopen) => ({
  id,
  prerequisites: [{ command_succeeds: 'tests' }, { phase_skipped: 'zero' }],
  on_blocked: { reopen, attempts: 2 },
});

test.each([
  [{ task: ' ' }, 'invalid_argument'],
  [{ skip: ['two'], by: { name: 'guest' } }, 'not_reviewer'],
])('a start with %j is refused as %s', async (more, code) => {
  const run = await engineFor({ phases: [{ id: 'one' }, { id: 'two', skippable }] });
  expect(run.try('start', { ...START, ...more }).code).toBe(code);
});

test.each([
  [{ tier: 'slow' }, 'Misuse: There is no tier "slow". The workflow has none.'],
  [{ skip: ['four'] }, 'Misuse: There is no phase "four". Use one of: one, two, three.'],
  [{ skip: ['one'] }, 'Cannot skip one: it is not skippable. These are: two, three.'],
])('a start with %j is refused, and the reason lists the choices', async (more, reason) => {
  const run = await engineFor({ phases: [{ id: 'one' }, { id: 'two', skippable }, { id: 'three', skippable }] });
  expect(run.refused('start', { ...START, ...more })).toBe(reason);
});

test('anyone may start a run that skips nothing, once', async () => {
  const run = await begun({ phases: [{ id: 'one' }] }, { by: { name: 'guest' } });
  expect(run.try('start', START).code).toBe('run_exists');
  expect(run.refused('skip')).toContain('No phase of this workflow is.');
  expect(run.try('ask', { question: '' }).code).toBe('invalid_argument');
  expect(run.try('leap').code).toBe('invalid_argument');
  expect(() => evolve(emptyState(), { event: 'run.leapt' })).toThrow(UnknownEvent);
});

test('a refusal for the status says what was tried, and what the run waits for', async () => {
  const run = await begun({ phases: [{ id: 'one' }] });
  expect(run.refused('approve')).toBe(
    'Cannot approve now. The run is working: it waits for the agent, not for a reviewer.',
  );
  run.do('ask', { question: 'Why?' });
  expect(run.refused('complete')).toBe(
    'Cannot claim the phase now. The run is awaiting_input: a reviewer must answer first.',
  );
  run.do('reply', { text: 'So' });
  run.do('complete');
  expect(run.refused('reply')).toBe(
    'Cannot reply now. The run is awaiting_review: a reviewer must approve it or request changes.',
  );
  expect(run.try('request_changes', { note: '' }).code).toBe('invalid_argument');
  run.do('approve');
  expect(run.refused('cancel')).toBe('Cannot cancel now. The run is complete.');
  run.do('reopen', { phase: 'one' });
  expect(run.do('cancel', { note: 'Enough' })).toMatchObject([{ note: 'Enough' }]);
  const actions = {
    ask: 'ask a question',
    present: 'present a widget',
    answer: 'answer',
    request_changes: 'request changes',
    reopen: 'reopen a phase',
    retract: 'retract a decision',
    skip: 'skip a phase',
    restore: 'restore artifacts',
    accept: 'accept changes',
  };
  for (const [kind, words] of Object.entries(actions))
    expect(run.refused(kind, { phase: 'one' })).toBe(`Cannot ${words} now. The run is cancelled.`);
  expect(STATUSES.filter((status) => !isOpen(status))).toEqual(['complete', 'cancelled']);
});

test('each skip says why, and a skipped phase that is reopened is entered', async () => {
  const run = await engineFor({
    tiers: { quick: { skip: ['a'] } },
    default_tier: 'quick',
    phases: [
      { id: 'a' },
      { id: 'b', skippable },
      { id: 'c', skippable, artifacts_optional: ['c.md', 'd.md'] },
      { id: 'd', when: { all: [{ file_exists: 'c.md' }, { file_exists: 'd.md' }] } },
      { id: 'e', skippable },
    ],
  });
  run.artifacts['c.md'] = 'Archived by the skip';
  const entries = [...run.start({ skip: ['b'] }), ...run.do('skip', { note: 'No need' }), ...run.do('skip')];
  expect(entries.flatMap(({ via, reason }) => (via ? `${via}: ${reason}` : []))).toEqual([
    'tier: Tier quick skips it.',
    'reviewer: A reviewer skipped it at the start.',
    'reviewer: A reviewer skipped it.',
    'when: c.md is missing.\nd.md is missing.',
    'reviewer: A reviewer skipped it.',
  ]);
  expect(entries.flatMap(({ via, phase, note }) => (via && note ? `${phase}: ${note}` : []))).toEqual(['c: No need']);
  expect(run.do('reopen', { phase: 'b' })[0].note).toBe('');
  run.do('reopen', { phase: 'a' });
  run.do('complete');
  expect(run.do('approve').at(-1)).toMatchObject({ event: 'phase.entered', phase: 'b' });
});

test("a skip for a private file does not quote the condition's reasons", async () => {
  const run = await begun({
    phases: [
      { id: 'a', role: 'tester', advance: 'auto', artifacts_out: ['a.md'], private: ['a.md'] },
      { id: 'b', when: { file_contains: ['a.md', 'Go'] } },
    ],
  });
  run.artifacts['a.md'] = 'Stay';
  expect(run.do('complete')[1].reason).toBe('It is not so that a.md contains "Go".');
});

test('an invariant refuses what would break it, at the skip if the run is bound there, or else on arrival', async () => {
  const promising = (before, more) => ({
    decisions: { go: ['plan'] },
    invariants: [{ before, approved: ['plan'] }],
    phases: [
      { id: 'other', skippable },
      { id: 'plan', skippable },
      { id: 'wait', advance: 'auto' },
      { id: 'build', skippable, ...more },
    ],
  });
  const starting = async (workflow, skip) => (await engineFor(workflow)).try('start', { ...START, skip });
  const promise = 'An invariant promises that a person approves plan before';
  expect(await starting(promising('build'), ['plan'])).toMatchObject({
    code: 'invariant',
    invariantViolation: { invariant: { before: 'build' }, phase: 'plan' },
  });
  expect(await starting(promising('complete'), ['plan'])).toMatchObject({
    reason: `Cannot skip plan. ${promise} the run is complete.`,
    invariantViolation: { invariant: { before: 'complete' }, phase: 'plan' },
  });
  for (const skip of [['other'], ['plan', 'build']])
    expect((await starting(promising('build'), skip)).outcome).toBe('accepted');

  const run = await begun(promising('build', { when: { not: { decision_exists: 'go' } } }), {
    skip: ['other', 'plan'],
  });
  expect(run.try('complete')).toMatchObject({
    reason: `${promise} build, and no such approval stands. A reviewer can reopen plan and approve it.`,
    invariantViolation: { phase: 'plan' },
  });
  run.do('reopen', { phase: 'plan' });
  for (const kind of ['complete', 'approve', 'complete']) run.do(kind);
  for (const phase of ['build', 'plan']) run.do('reopen', { phase });
  expect(run.try('skip')).toMatchObject({ code: 'invariant', invariantViolation: { phase: 'plan' } });
});

test('the feedback of each reopen is kept with its reasons until the phase that sent the run back passes', async () => {
  const run = await begun({
    ...RETRY,
    phases: [{ id: 'zero', advance: 'auto', skippable }, { id: 'one', advance: 'auto' }, retrying('two', 'one')],
  });
  run.results.tests = { exit: 1 };
  for (const _ of [0, 1]) run.do('complete');
  const { reasons, seq } = run.blocked('complete');
  expect([
    run.state.blocked,
    [...run.state.phases.values()].map(({ voidedAt, wasReopened }) => [voidedAt, wasReopened]),
  ]).toEqual([
    [],
    [
      [undefined, undefined],
      [undefined, true],
      [seq + 1, undefined],
    ],
  ]);
  run.do('complete');
  run.blocked('complete');
  expect(run.refused('complete')).toContain('halted: a reviewer must reopen a phase');
  run.files.stray = 'New';
  run.do('audit', { phase: 'two', found: [{ path: 'stray', change: 'added', was: null }] });
  run.do('accept');
  run.do('reopen', { phase: 'one', note: 'Look again' });
  expect(run.state.feedback.get('two')).toMatchObject([
    { via: 'blocked', note: reasons.join('\n'), reasons: [] },
    { via: 'reviewer', note: 'Look again', reasons },
  ]);
});

test('a restore archives what is there, works on a complete run, and needs its copies', async () => {
  const run = await begun({
    phases: [
      { id: 'one', advance: 'auto', artifacts_out: ['a.md', 'b.md'] },
      { id: 'two', advance: 'auto' },
    ],
  });
  const [intact, broken] = [{ 'a.md': 'A', 'b.md': 'B' }, { 'a.md': 'Changed' }];
  run.artifacts = intact;
  run.do('complete');
  run.artifacts = broken;
  run.blocked('complete');
  expect(run.do('restore').map(({ archived }) => archived)).toEqual([['a.md'], []]);
  expect(run.state.blocked).toEqual([]);
  run.artifacts = intact;
  run.do('complete');
  run.artifacts = broken;
  run.facts.hasCopy = () => false;
  expect(run.refused('restore')).toBe('The stored copy of a.md is lost. Put the file back by hand, or reopen one.');
});

test('an audit records what still differs, with its remedy, unless the run is cancelled', async () => {
  const run = await begun({ phases: [{ id: 'one' }] });
  run.files = { new: 'New', old: 'Changed', back: 'Was' };
  const found = [
    { path: 'new', change: 'added', was: null },
    { path: 'old', change: 'changed', was: 'Was' },
    { path: 'back', change: 'changed', was: 'Was' },
  ];
  expect(eventsOf(run.do('audit', { phase: 'one', found }))).toEqual(['guard.violated', 'guard.violated']);
  expect(run.blocked('complete').reasons.join()).toMatch(
    /^new was added.*\. Remove it, .*old was changed.*\. Put it back, /,
  );
  expect(run.do('accept', { note: 'Mine' })).toMatchObject([{ paths: ['new', 'old'], note: 'Mine' }]);
  expect(run.state.blocked).toEqual([]);
  run.do('cancel');
  expect([run.do('audit', { phase: 'one', found }), run.state.blocked]).toEqual([[], []]);
});

test("a private gate's summary goes only with a reopen that it caused", async () => {
  const run = await begun({ phases: [{ id: 'one', role: 'tester', artifacts_out: ['a.md'], private: ['a.md'] }] });
  expect(run.blocked('complete').summary).toHaveLength(1);
  run.do('reopen', { phase: 'one' });
  expect(run.state.feedback.get('one')).toMatchObject([{ summary: undefined }]);
});
