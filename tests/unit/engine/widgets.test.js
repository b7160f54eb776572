import { expect, test } from 'vitest';
import { replacedBy } from '../../../src/engine/handlers/answers.ts';
import { effectiveDecisions } from '../../../src/engine/rules/locks.ts';
import { begun, eventsOf } from '../../support/engine.js';

const WORKFLOW = {
  decisions: { colour: ['one', 'two'], sound: ['one', 'two'] },
  phases: [
    { id: 'one', artifacts_optional: ['a.md', 'b.md', 'notes/'] },
    { id: 'two', artifacts_optional: ['c.md'] },
    { id: 'three' },
  ],
};
const options = (...ids) => ids.map((id) => ({ id, label: id.toUpperCase() }));
const select = (more) => ({ widget: 'select', title: 'Which?', options: options('red', 'blue'), ...more });
const gate = (artifact, more) => ({ widget: 'artifact-gate', title: artifact, artifact, decision: 'sound', ...more });
const decisionsOf = (run) => [...run.state.decisions.values()].map(({ type, subject }) => `${type} ${subject}`);

async function asking() {
  const run = await begun(WORKFLOW);
  Object.assign(run.artifacts, { 'a.md': 'A', 'b.md': 'B', 'c.md': 'C', 'notes/d.md': 'D' });
  run.ask = (widget, answer) => run.do('present', { widget }) && run.do('answer', { answer });
  run.pick = (title, id, decision = 'colour', more = {}) =>
    run.ask(select({ title, decision }), { choose: [id], ...more });
  run.pass = () => run.do('complete') && run.do('approve');
  return run;
}

test.each([
  [select(), {}, 'Misuse: An answer is exactly one of: choose, confirm, other, control.'],
  [select(), { choose: ['red'], other: 'Or not' }, 'exactly one of: choose'],
  [select(), { control: 'forward' }, 'Misuse: A control is back or exit.'],
  [select(), { choose: ['green'] }, '"green" is not an option. Choose from: red, blue.'],
  [select(), { other: ' ' }, 'Misuse: Free text cannot be empty.'],
  [select({ widget: 'multiselect', allow_empty: true }), { confirm: true }, 'takes any number of its options'],
  [gate('a.md'), { choose: ['red'] }, 'takes a yes or a no'],
  [{ widget: 'freetext', title: 'Why?' }, { choose: ['red'] }, 'takes free text ("other")'],
])('an answer that does not fit is refused: %j, %j', async (widget, answer, reason) => {
  const run = await asking();
  run.do('present', { widget });
  expect(run.refused('answer', { answer })).toContain(reason);
});

test('an answer is for the open widget, and a reply for the open question', async () => {
  const run = await asking();
  const answer = { choose: ['red'] };
  run.do('ask', { question: 'Why?' });
  expect(run.refused('answer', { answer })).toContain('no widget is open, but a question is');
  expect(run.try('reply').code).toBe('invalid_argument');
  run.do('reply', { text: 'Because.' });
  expect(run.state.exchanges).toEqual([
    { seq: 4, kind: 'reply', phase: 'one', question: 'Why?', answer: 'Because.', by: 'owner' },
  ]);
  const [{ actor, widget }] = run.do('present', { widget: select() });
  expect([actor, widget]).toEqual(['agent', { schema_version: 1, id: 'w5', phase: 'one', ...select() }]);
  expect(run.try('answer', { answer, widget: 'w4' })).toMatchObject({
    code: 'stale',
    reason: 'The widget w4 is not the open one; w5 is.',
  });
  expect(eventsOf(run.do('answer', { answer, widget: 'w5' }))).toEqual(['widget.answered']);
});

test.each([
  [select({ decision: 'size' }), 'The decision type "size" is not allowed in the phase one. It allows: colour, sound.'],
  [select({ options: options('red', 'red') }), 'Two options have the id "red". Give each its own.'],
  [gate('c.md'), 'c.md is not an artifact of the phase one.'],
  [{ widget: 'artifact', title: 'See', artifact: 'x.md' }, 'x.md is not an artifact of this run.'],
  [gate('notes/'), 'There is no file notes/. Write it first; a folder is shown file by file.'],
  [gate('b.md'), 'b.md is a link.'],
  [select({ options: [{ id: 'a', label: 'A', opens: gate('b.md') }] }), 'b.md is a link.'],
])('a widget that could not be answered is refused: %j', async (widget, reason) => {
  const run = await asking();
  run.faults['b.md'] = 'is a link.';
  expect(run.refused('present', { widget })).toBe(reason);
});

test("a phase with no decisions says so, and may show another's artifact; the last five shown are kept", async () => {
  const run = await asking();
  for (const _ of [1, 2]) run.pass();
  expect(run.refused('present', { widget: select({ decision: 'colour' }) })).toContain('It allows none.');
  expect(run.state.shown).toEqual([]);
  for (const title of '123456') run.do('present', { widget: { widget: 'artifact', title, artifact: 'a.md' } });
  expect(run.state.shown.map(({ title }) => title).join('')).toBe('23456');
});

test('opened widgets come in order, each once, and one that only shows does not wait', async () => {
  const run = await asking();
  const opens = {
    info: { widget: 'info' },
    gone: gate('b.md'),
    text: { widget: 'freetext' },
    last: { widget: 'freetext' },
  };
  const all = Object.entries(opens).map(([id, widget]) => ({ id, label: id, opens: { ...widget, title: id } }));
  run.do('present', { widget: select({ widget: 'multiselect', options: all }) });
  delete run.artifacts['b.md'];
  const opened = (answer) =>
    run
      .do('answer', { answer })
      .flatMap(({ widget }) => (widget ? [[widget.title, widget.next?.length, widget.hash]] : []));
  expect([opened({ choose: Object.keys(opens) }), opened({ confirm: false }), opened({ other: 'So' })]).toEqual([
    [
      ['info', undefined, undefined],
      ['gone', 2, ''],
    ],
    [['text', 1, undefined]],
    [['last', undefined, undefined]],
  ]);
});

test('words that decide nothing become the rationale of the next decision, and no later one', async () => {
  const run = await asking();
  run.ask(select({ decision: 'colour' }), { other: 'Neither', note: 'Too loud' });
  run.ask(select(), { choose: ['red'], note: ' ' });
  const [answered, decided] = run.pick('Which?', 'red', 'colour', { note: 'After all' });
  expect([answered.carried, decided.rationale]).toEqual([undefined, 'Neither\n\nToo loud\n\nAfter all']);
  const [, typed] = run.ask({ widget: 'freetext', title: 'Sound?', decision: 'sound' }, { other: 'Low' });
  expect(eventsOf(run.ask({ widget: 'freetext', title: 'More?' }, { other: 'No' }))).toEqual(['widget.answered']);
  expect(typed).toMatchObject({ subject: 'Sound?', detail: 'Low', rationale: '' });
});

test('those words outlast a reopen of their phase, and not a move to another', async () => {
  const run = await asking();
  run.ask(select(), { other: 'Neither' });
  run.do('reopen', { phase: 'one' });
  expect(run.state.carried).toEqual(['Neither']);
  run.pass();
  expect(run.state.carried).toEqual([]);
});

test('what an answer says beyond its decisions is kept for the agent', async () => {
  const run = await asking();
  const mixed = [{ id: 'red', label: 'Red', decision: 'colour' }, ...options('blue', 'grey')];
  run.ask(select({ widget: 'multiselect', options: mixed }), { choose: ['red', 'blue'] });
  run.ask(select({ widget: 'multiselect', allow_empty: true }), { choose: [] });
  run.ask(gate('a.md'), { confirm: false, note: 'Too short' });
  run.ask(gate('a.md'), { confirm: true });
  run.pass();
  const [answered, reopened] = run.ask(select({ widget: 'multiselect' }), { control: 'back', note: 'Too soon' });
  expect([answered.voided, reopened]).toMatchObject([[], { via: 'reviewer', note: 'Too soon' }]);
  expect(run.state.exchanges.map(({ kind, answer }) => `${kind}: ${answer}`)).toEqual([
    'answer: BLUE (blue)',
    'answer: None of the options.',
    'answer: No.\nToo short',
  ]);
  run.pass();
  expect(run.ask(select(), { control: 'back' })[1].note).toBe('');
});

test('a decision replaces one of its type and subject, or from the same question in its phase, as is shown beforehand', async () => {
  const run = await asking();
  run.pick('Walls?', 'red');
  run.pick('Bell?', 'red', 'sound');
  run.pick('Roof?', 'blue');
  const foreseen = (widget, option) => {
    run.do('present', { widget });
    return replacedBy(run.state, run.state.widget, option).map(({ asked }) => asked.join());
  };
  expect(foreseen(select({ title: 'Door?', decision: 'colour' }), { id: 'red' })).toEqual(['Walls?']);
  expect(run.do('answer', { answer: { choose: ['red'] } })[1]).toMatchObject({ asked: ['Door?'], voided: [5] });
  expect(foreseen(select({ title: 'Roof?' }), { id: 'red' })).toEqual(['Roof?']);
  run.do('answer', { answer: { choose: ['red'] } });
  run.pass();
  run.pick('Door?', 'blue');
  expect(decisionsOf(run)).toEqual(['sound red', 'colour red', 'colour blue']);
});

test('a confirmation replaces a lapsed one of that file, and a no ends only those of that file', async () => {
  const run = await asking();
  const confirm = (artifact, subject, answer = true) =>
    run.ask(gate(artifact, { title: subject, subject }), { confirm: answer });
  expect(confirm('a.md', 'first')[1]).toMatchObject({ detail: '', artifact: 'a.md', hash: 'A' });
  confirm('a.md', 'second');
  confirm('b.md', 'other');
  expect(decisionsOf(run)).toEqual(['sound first', 'sound second', 'sound other']);
  run.artifacts['a.md'] = 'Changed';
  run.do('present', { widget: gate('a.md') });
  expect(replacedBy(run.state, run.state.widget).map(({ subject }) => subject)).toEqual(['first', 'second']);
  run.do('answer', { answer: { other: 'Later' } });
  confirm('a.md', 'third');
  expect(decisionsOf(run)).toEqual(['sound other', 'sound third']);
  confirm('a.md', 'fourth', false);
  expect(decisionsOf(run)).toEqual(['sound other']);
});

test('a confirmation outlasts ticks once it is approved, and no other change', async () => {
  const run = await asking();
  const holds = (text) => {
    if (text === undefined) delete run.artifacts['b.md'];
    else run.artifacts['b.md'] = text;
    return effectiveDecisions(run).length === 1;
  };
  holds('[ ] B');
  run.ask(gate('b.md'), { confirm: true });
  const forms = [undefined, 'Other', '[x] B', '[ ] B'];
  expect(forms.map(holds)).toEqual([false, false, false, true]);
  run.pass();
  expect(forms.map(holds)).toEqual([false, false, true, true]);
  holds('Other');
  expect(run.blocked('complete').reasons).toEqual([expect.stringContaining('b.md was changed after one')]);
});

test('a retraction names one decision of the current phase', async () => {
  const run = await asking();
  expect(run.refused('retract', { seq: 5 })).toContain('An earlier phase must be reopened first.');
  run.pick('Walls?', 'red');
  run.pick('Roof?', 'blue');
  const both = '5 (colour: red), 8 (colour: blue)';
  expect(run.refused('retract', { type: 'colour' })).toBe(`Several decisions match: ${both}. Name one.`);
  expect(run.refused('retract', { seq: 6 })).toContain(`These do: ${both}.`);
  expect(run.do('retract', { subject: 'blue' })).toMatchObject([{ event: 'decision.retracted', decision: 8 }]);
});
