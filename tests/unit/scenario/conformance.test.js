import { expect, test } from 'vitest';
import { checkConformance, findOrphan, RULES } from '../../../src/scenario/run/conformance.ts';

const phase = (id, ...artifacts_out) => ({
  id,
  label: id,
  artifacts_out,
  artifacts_optional: [],
  writes: [],
  ticks: [],
});
const WORKFLOW = {
  label_prefix: '',
  phases: [phase('a', 'a.md'), phase('b'), phase('c')],
  invariants: [{ before: 'complete', approved: ['c'] }],
};
const FILE = { path: 'a.md', hash: 'one' };

const entered = (phase) => ({ event: 'phase.entered', phase });
const approved = (phase, more) => ({ event: 'phase.approved', phase, auto: false, locks: [], ...more });
const skipped = (phase) => ({ event: 'phase.skipped', phase });
const reopened = (phase) => ({ event: 'phase.reopened', phase });
const step = (label, entries, artifacts = [FILE]) => ({ entries, labels: [label].flat(), artifacts });

const START = step('a', [{ event: 'run.started', tier: null }, entered('a')]);
const A = approved('a', { locks: [FILE] });
const TO_B = step('b', [A, entered('b')]);
const TO_C = step('c', [approved('b'), entered('c')]);

function broken(steps, changeRows = (rows) => rows) {
  let seq = 0;
  const numbered = steps.map((one) => ({
    ...one,
    entries: one.entries.map((entry) => ({ ...entry, seq: ++seq, at: 'now' })),
  }));
  const rows = numbered
    .flatMap(({ entries }) => entries)
    .filter(({ event }) => !event.startsWith('hook.'))
    .map(({ seq, event, phase = '' }) => `| ${seq} | now | ${event} | ${phase} | Text |`);
  const violations = checkConformance(WORKFLOW, { steps: numbered, executionLog: changeRows(rows).join('\n') });
  return [...new Set(violations.map(({ rule }) => rule))];
}

const DOWN = { event: 'hook.degraded', hook: 'label' };
const UP = { event: 'hook.recovered', hook: 'label' };
const STARTED = { event: 'children.started', phase: 'a', children: [{ name: 'x', id: 'r.x' }] };
const BAD = [
  ['order', 'a phase is jumped', [START, step('c', [A, entered('c')])]],
  ['order', 'a phase ahead is approved', [START, TO_B, step('b', [approved('c')])]],
  ['order', 'a reopen points forward', [START, step('b', [reopened('b'), entered('b')])]],
  ['order', 'a phase is unknown', [START, step('a', [entered('z')])]],
  ['left', 'a phase is left unapproved', [START, TO_B, step('c', [entered('c')])]],
  [
    'left',
    'a voided approval is used',
    [START, TO_B, TO_C, step('b', [reopened('b'), entered('b')]), step('c', [entered('c')])],
  ],
  ['reentered', 'an earlier phase is entered', [START, TO_B, step('a', [entered('a')])]],
  ['reentered', 'the same phase is entered', [START, step('a', [entered('a')])]],
  ['locked', 'an artifact has no lock', [START, step('b', [approved('a'), entered('b')], [])]],
  ['locked', 'an artifact has changed', [START, TO_B, { ...TO_C, artifacts: [{ ...FILE, hash: 'two' }] }]],
  ['locked', 'an artifact is gone', [START, TO_B, { ...TO_C, artifacts: [] }]],
  ['label', 'the label lags', [START, { ...TO_B, labels: ['a'] }]],
  ['label', 'the old label stays', [START, { ...TO_B, labels: ['a', 'b'] }]],
  ['label', 'the label lags after an outage', [START, step('a', [A, entered('b'), DOWN]), step('a', [UP])]],
  [
    'invariant',
    'no person approved',
    [START, TO_B, TO_C, step('complete', [approved('c', { auto: true }), { event: 'run.completed' }])],
  ],
  ['children', 'a child has not finished', [START, step('b', [STARTED, A, entered('b')])]],
  ['log', 'a row is missing', [START, TO_B], (rows) => rows.slice(0, -1)],
  ['log', 'a row is made up', [START], (rows) => [...rows, '| 3 | now | run.completed |  | Text |']],
  ['log', 'rows are swapped', [START], (rows) => rows.toReversed()],
];

test.each(BAD)('%s: it is caught when %s', (rule, _, steps, changeRows) => {
  expect(broken(steps, changeRows)).toEqual([rule]);
});

test('orphan: a child is open only while it is awaited, and finishes only once and when complete', () => {
  const [open, done] = [[entered('c')], [entered('c'), { event: 'run.completed' }]];
  const finished = { event: 'child.finished', name: 'x' };
  const orphanOf = (parent, child) =>
    findOrphan(
      new Map([
        ['r', [entered('a'), STARTED, ...parent]],
        ['r.x', child],
      ]),
    );
  expect([orphanOf([], open), orphanOf([finished], done)]).toEqual([undefined, undefined]);
  expect(orphanOf([entered('a')], open)).toMatch('r.x is open');
  expect(orphanOf([finished], open)).toMatch('r.x finished');
  expect(orphanOf([finished, finished], done)).toMatch('finished');
});

test('every rule has a bad trace', () => {
  expect(new Set([...BAD.map(([rule]) => rule), 'orphan'])).toEqual(new Set(Object.keys(RULES)));
});

test('skips, reopens and an outage conform', () => {
  const steps = [
    START,
    step('c', [A, skipped('b'), entered('c')]),
    step('c', [reopened('a'), entered('a'), DOWN]),
    step('b', [skipped('a'), entered('b'), UP], []),
    TO_C,
    step('complete', [approved('c'), { event: 'run.completed' }]),
  ];
  expect(broken(steps)).toEqual([]);
});
