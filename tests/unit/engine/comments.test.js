import { expect, test } from 'vitest';
import { begun, NOW } from '../../support/engine.js';

const WORKFLOW = { phases: [{ id: 'one' }] };
const comment = (body, more) => ({ comment: { id: '1', author: 'owner', body, at: '2031-01-01T00:00:00Z', ...more } });
const outbox = (run) => [...run.state.posts.values()].map(({ kind }) => kind);

test.each([
  ['LGTM', { at: NOW }, []],
  ['LGTM', { edited: true }, ['hint']],
  ['LGTM, but', {}, ['hint']],
  ['Any news?', {}, []],
])('%j with %j is no verdict', async (body, more, hint) => {
  const run = await begun(WORKFLOW, { tracked: true });
  run.do('complete');
  expect(run.do('comment', comment(body, more))).toMatchObject([{ event: 'comment.ignored', reason: 'no_verdict' }]);
  expect(outbox(run)).toEqual(['review', ...hint]);
});

test('an edited request for changes counts, once, and its first entry names the comment', async () => {
  const run = await begun(WORKFLOW);
  run.do('complete');
  const entries = run.do('comment', comment('Rejected', { edited: true }));
  expect(entries.map(({ comment, via }) => comment ?? via)).toEqual(['1', 'changes', undefined]);
  expect([run.try('comment', comment('LGTM')).code, outbox(run), [...run.state.comments]]).toEqual([
    'nothing_to_do',
    [],
    ['1'],
  ]);
});

test('a blank comment is no reply', async () => {
  const run = await begun(WORKFLOW);
  run.do('ask', { question: 'Why?' });
  expect(run.do('comment', comment(' \n'))).toMatchObject([{ reason: 'no_verdict' }]);
});

test('completion is posted to a ticket, a halt to any tracker, and an outage is recorded once', async () => {
  const atEnd = async (start, phase) => {
    const run = await begun(
      { commands: { tests: ['true'] }, phases: [{ id: 'one', advance: 'auto', ...phase }] },
      { tracked: true, ...start },
    );
    run.results.tests = { exit: 1 };
    run.try('complete');
    return run;
  };
  const halting = { prerequisites: [{ command_succeeds: 'tests' }], on_blocked: { reopen: 'one', attempts: 1 } };
  const runs = [await atEnd(), await atEnd({ ticket: { number: 1 } }), await atEnd({}, halting)];
  expect(runs.map(outbox)).toEqual([[], ['complete'], ['halted']]);
  const fail = () => runs[0].do('effect', { hook: 'label', result: { error: 'Down' } }).length;
  expect([fail(), fail()]).toEqual([1, 0]);
});
