import { expect, test } from 'vitest';
import {
  checkWorkflow,
  loadWorkflow,
  playScenario,
  Runtime,
  recordRun,
  ScriptedModel,
  serveReview,
} from '../../src/index.ts';
import { checkQuery, openWorkspace } from '../../src/sql/index.ts';
import { runTests, serveTester } from '../../src/tester/index.ts';
import { OWNER, started } from '../support/project.js';

test.each([
  [{ kind: 'approve' }, 'command.by'],
  [{ kind: 'approve', author: 'owner' }, 'command.by'],
  [{ kind: 'cancel', by: 'owner' }, 'command.by'],
  [{ kind: 'approve', by: OWNER, note: {} }, 'command.note'],
  [{ kind: 'answer', by: OWNER, choose: ['a'] }, 'command.answer'],
  [{ kind: 'effect', hook: 'label', result: { label: 'x' } }, 'command.kind'],
  [undefined, 'command.kind'],
  [{ kind: 'approve', by: OWNER, reveiw: 1 }, 'command has no "reveiw". It takes kind, by, note, review'],
  [{ kind: 'approve', by: OWNER, seen: 1 }, 'command has no "seen"'],
  [{ kind: 'answer', by: OWNER, note: 'Why', answer: { choose: ['a'] } }, 'command has no "note"'],
  [{ kind: 'answer', by: OWNER, answer: { choose: ['a'], notes: 'Why' } }, 'command.answer has no "notes"'],
])('%j from plain JavaScript is a usage error, and records nothing', async (command, field) => {
  const run = await started({ phases: [{ id: 'one' }] });
  await run.complete();
  await expect(run.runtime.execute('r', command)).rejects.toMatchObject({
    code: 'usage',
    message: expect.stringContaining(field),
  });
  expect(await run.status()).toMatchObject({ status: 'awaiting_review', seq: 3 });
});

test('so is a start with a name for a workflow, or a comment with no author', async () => {
  const { runtime } = await started({ phases: [{ id: 'one' }] });
  await expect(runtime.start('delivery', { task: 'T', by: OWNER })).rejects.toMatchObject({ code: 'usage' });
  await expect(runtime.comment('r', { id: '1', body: 'LGTM' })).rejects.toMatchObject({ code: 'usage' });
});

function workspaceIn({ write, path }) {
  write('db.sql', '');
  write('workspace.yaml', 'relational: { transport: embedded, load: [db.sql] }');
  return openWorkspace(path('workspace.yaml'));
}

test.each([
  ['sen', ({ runtime }) => runtime.execute('r', { kind: 'complete' }, { sen: 1 })],
  ['options.seen', ({ runtime }) => runtime.execute('r', { kind: 'complete' }, { seen: 'now' })],
  ['teir', ({ runtime }, { workflow }) => runtime.start(workflow, { task: 'T', by: OWNER, teir: 1 })],
  ['completed', ({ runtime }) => runtime.verify('r', { completed: true })],
  ['reviewer', ({ root }) => new Runtime({ root, reviewer: ['ann'] })],
  ['options.reviewers', ({ root }) => new Runtime({ root, reviewers: 'ann' })],
  ['options as an object', ({ root }) => new Runtime(root)],
  ['extension', ({ root }) => loadWorkflow(root, { extension: [] })],
  ['max_states', (_, loaded) => checkWorkflow(loaded, { max_states: 5 })],
  ['agnet', ({ root }) => playScenario(root, { agnet: 'pi' })],
  ['workflows', ({ runtime, path }) => recordRun(runtime, 'r', { out: path('out'), workflows: '.' })],
  ['options.out', ({ runtime }) => recordRun(runtime, 'r', {})],
  ['tokn', ({ runtime }) => serveReview(runtime, { by: OWNER, port: 0, tokn: 'x' }).then(({ close }) => close())],
  ['since', ({ runtime }) => runtime.log('r', { since: 3 })],
  ['since', ({ runtime }) => runtime.evidence('r', { since: 3 })],
  ['patiently', () => ScriptedModel.start([], { patiently: true })],
  ['"timeout"', ({ root }) => runTests({ folder: root, timeout: 1 })],
  ['agent_path', ({ root }) => serveTester({ folder: root, print() {}, agent_path: 'x' })],
  ['forbidden_functions', () => checkQuery('select 1', { forbidden_functions: ['lower'] })],
  ['limt', async (run) => (await workspaceIn(run)).query('select 1', { limt: 1 })],
  ['knd', async (run) => (await workspaceIn(run)).search('orders', { knd: 'tables' })],
  ['locl', async (run) => (await workspaceIn(run)).index({ locl: true })],
  ['memory.subject', async (run) => (await workspaceIn(run)).memory.save({ type: 'meaning' })],
])('a slip in the options is a usage error that names it: %s', async (words, slip) => {
  const run = await started({ phases: [{ id: 'one' }] });
  const loaded = await loadWorkflow(run.root, { root: run.root });
  await expect(async () => slip(run, loaded)).rejects.toMatchObject({
    code: 'usage',
    message: expect.stringContaining(words),
  });
  expect(await run.runtime.list()).toMatchObject([{ id: 'r', status: 'working' }]);
});

test('a person and a comment may have more fields, and a field that is undefined is left out', async () => {
  const run = await started({ phases: [{ id: 'one' }, { id: 'two' }] });
  await run.complete();
  await run.review('approve', { by: { ...OWNER, email: 'owner@localhost' }, text: undefined });
  await run.complete();
  await run.runtime.comment('r', { id: '1', author: 'owner', body: 'LGTM', at: '2100-01-01T00:00:00Z', url: '/1' });
  expect(await run.status()).toMatchObject({ status: 'complete' });
});
