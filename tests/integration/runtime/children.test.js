import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { playScenario, recordRun } from '../../../src/index.ts';
import { audit, CHROMIUM } from '../../support/browser.js';
import { CHILD_FILES, look, PLAN, withChildren } from '../../support/children.js';
import { opened } from '../../support/page.js';
import { project } from '../../support/project.js';
import { tracked } from '../../support/tracked.js';

const REVIEWS = { id: 'reviews', parallel: { a: look('speed'), b: look('safety') }, advance: 'auto' };
const ASKING = { id: 'ideas', parallel: { a: { workflow: 'ask.yaml' }, b: { workflow: 'ask.yaml' } }, advance: 'auto' };
const building = (more) => ({ id: 'build', for_each: { items: 'plan.md', workflow: 'work.yaml', ...more } });
const notes = (name, text = '- [x] Fine\n') => ({ [`runs/r/reviews/${name}/notes.md`]: text });

describe('parallel', () => {
  test("each child has its own ledger, inputs and folder, and cannot touch or see another's", async () => {
    const run = await withChildren([REVIEWS]);
    const { runtime } = run;
    expect(run.json('status').children).toMatchObject([
      { id: 'r.a', name: 'a', status: 'working', phase: 'look' },
      { id: 'r.b', name: 'b', status: 'working', phase: 'look' },
    ]);
    expect(run.json('status r.a')).toMatchObject({ parent: 'r', inputs: { focus: 'speed' } });
    await run.finish('r.a', notes('a', 'A secret opinion.'));
    const task = await runtime.taskDocument('r.b');
    expect(task).toMatch(/Look at safety\..*One/s);
    expect(task).not.toContain('secret opinion');
    for (const [id, path] of [
      ['r.b', 'runs/r/reviews/a/notes.md'],
      ['r.b', 'runs/r/plan.md'],
      ['r.b', 'src/a.js'],
      ['r.b', 'look.yaml'],
      ['r', 'runs/r/reviews/b/notes.md'],
    ])
      expect((await runtime.write(id, path, 'Mine.')).outcome, path).toBe('refused');
    expect((await run.complete()).reasons).toEqual(['The child b (r.b) is working, at look.']);

    await run.finish('r.b', notes('b'));
    run.write('runs/r/reviews/a/notes.md', 'Another opinion.');
    expect((await run.complete()).reasons).toEqual([expect.stringContaining('reviews/a/notes.md was changed')]);
    await run.review('restore');
    await runtime.advance('r');
    expect([(await run.status()).status, await runtime.verify('r')]).toEqual(['complete', []]);
  });

  test('a halted or cancelled child blocks by name, and going back starts all again under new ids', async () => {
    const run = await withChildren([REVIEWS]);
    await run.runtime.write('r.a', 'runs/r/reviews/a/notes.md', 'Half done.');
    await run.as('r.b', 'cancel');
    expect((await run.complete()).reasons.at(-1)).toMatch(/child b \(r\.b\) was cancelled.*reopen reviews/);
    await run.review('reopen', { phase: 'reviews' });
    expect(await run.children()).toEqual(['r.a-2 working', 'r.b-2 working']);
    expect([(await run.runtime.status('r.a')).status, existsSync(run.path('runs/r/reviews/a/notes.md'))]).toEqual([
      'cancelled',
      false,
    ]);
    expect((await run.runtime.write('r.a', 'runs/r/reviews/a/notes.md', 'Late.')).outcome).toBe('refused');
    await run.review('cancel');
    expect(await run.children()).toEqual(['r.a-2 cancelled', 'r.b-2 cancelled']);
  });

  test("a person's approval in a child does not keep the parent's invariant", async () => {
    const run = await withChildren([ASKING], {
      workflow: { invariants: [{ before: 'complete', approved: ['ideas'] }] },
    });
    for (const name of ['a', 'b']) {
      await run.finish(`r.${name}`, { [`runs/r/ideas/${name}/idea.md`]: 'An idea.' });
      await run.as(`r.${name}`, 'approve');
    }
    expect((await run.complete()).code).toBe('invariant');
    expect(run.json('check').findings).toMatchObject([{ kind: 'broken_invariant' }]);
  });

  test('children have children', async () => {
    const files = { 'outer.yaml': { schema_version: 1, phases: [REVIEWS] } };
    const prerequisites = [{ checkboxes_done: 'top/x/reviews/a/notes.md' }];
    const run = await withChildren([{ id: 'top', parallel: { x: { workflow: 'outer.yaml' } }, prerequisites }], {
      files,
    });
    for (const name of ['a', 'b'])
      await run.finish(`r.x.${name}`, { [`runs/r/top/x/reviews/${name}/notes.md`]: '- [x] Fine\n' });
    await run.runtime.advance('r');
    expect((await run.status()).status).toBe('awaiting_review');
    expect(run.json('check')).toMatchObject({ proved: true, findings: [] });
    expect((await recordRun(run.runtime, 'r', { out: project().path('recorded') })).status).toBe('passed');
  });
});

describe('for_each', () => {
  test('items take turns, each is ticked as it ends, and feedback goes to one more child', async () => {
    const run = await withChildren([building()], { plan: '- [x] Done\n- [ ] One\n  in two lines\n- [ ] Two\n' });
    expect(await run.children()).toEqual(['r.2 working', 'r.3 queued']);
    expect((await run.runtime.status('r.2')).task).toBe('One\nin two lines');
    await run.finish('r.2', { 'src/one.js': '1' });
    expect(run.read('runs/r/plan.md')).toMatch(/\[x\] One.*\[ \] Two/s);
    await run.finish('r.3', { 'src/two.js': '2' });
    await run.complete();
    await run.review('request_changes', { note: 'Say why.' });
    expect([await run.children(), run.read('src/one.js')]).toEqual([['r.feedback working'], '1']);
    expect(await run.runtime.taskDocument('r.feedback')).toContain('Say why.');
    await run.finish('r.feedback', { 'src/one.js': '1 // Because.' });
    await run.complete();
    await run.review('approve');

    const out = project().path('recorded');
    expect((await recordRun(run.runtime, 'r', { out })).message).toBeUndefined();
    expect((await playScenario(out)).status).toBe('passed');
  });

  test("the elements of a list are pinned, and their fields are text in a child's inputs", async () => {
    const list = { id: 'list', artifacts_out: ['todo.json'], advance: 'auto' };
    const each = {
      id: 'each',
      for_each: { items: 'todo.json', field: 'files', ...look('{item.path}'), concurrency: 5 },
    };
    const run = await withChildren([list, each]);
    const claim = async (files) => (await run.finish('r', { 'runs/r/todo.json': JSON.stringify({ files }) })).reasons;
    expect(await claim('none')).toEqual(['The field files of todo.json is not a list.']);
    expect(await claim([{ path: 'a' }, {}])).toEqual([
      expect.stringContaining('Item 2 of todo.json has no field path'),
    ]);
    expect(await claim(Array(1001).fill({ path: 'a' }))).toEqual([expect.stringContaining('more than 1000 items')]);
    await claim([{ path: '{inputs.focus} $&' }, { path: 'b' }]);
    expect(await run.children()).toEqual(['r.1 working', 'r.2 working']);
    expect(await run.runtime.taskDocument('r.1')).toContain('Look at {inputs.focus} $&.');
  });

  test('nested checkboxes belong to their item, and a number is passed as it is written', async () => {
    const run = await withChildren([building()], {
      plan: '- [ ] One\r\n  - [ ] Part\r\n  more\r\n- [x] Two\r\n  - [ ] Left over\r\n',
    });
    expect(await run.children()).toEqual(['r.1 working', 'r.4 queued']);
    expect((await run.runtime.status('r.1')).task).toBe('One\n- [ ] Part\nmore');
    await run.finish('r.1');
    expect(run.read('runs/r/plan.md')).toMatch(/\[x\] One.*\[x\] Part.*\[ \] Left over/s);

    const list = { id: 'list', artifacts_out: ['v.yaml'], advance: 'auto' };
    const other = await withChildren([list, { id: 'each', for_each: { items: 'v.yaml', ...look('{item.v}') } }]);
    await other.finish('r', { 'runs/r/v.yaml': '- { v: 1.10, n: 2 }\n' });
    expect(await other.runtime.status('r.1')).toMatchObject({ task: '{"v":"1.10","n":2}', inputs: { focus: '1.10' } });
    await other.finish('r.1', { 'runs/r/each/1/notes.md': 'Fine.' });
    await other.review('reopen', { phase: 'each' });
    expect((await other.runtime.status('r.feedback')).inputs).toEqual({ focus: 'all' });
  });

  test('where a child needs the fields of an item, feedback has every item done again', async () => {
    const list = { id: 'list', artifacts_out: ['v.yaml'], advance: 'auto' };
    const each = { items: 'v.yaml', workflow: 'translate.yaml', inputs: { language: '{item.v}' }, concurrency: 2 };
    const phases = [{ id: 'write', prompt: 'Translate to {inputs.language}.', advance: 'auto' }];
    const run = await withChildren([list, { id: 'each', for_each: each }], {
      files: { 'translate.yaml': { schema_version: 1, inputs: { language: {} }, phases } },
    });
    await run.finish('r', { 'runs/r/v.yaml': '[{ v: Danish }, { v: Dutch }]\n' });
    for (const id of ['r.1', 'r.2']) await run.finish(id);
    await run.review('reopen', { phase: 'each', note: 'Less formal.' });
    expect(await run.children()).toEqual(['r.1-2 working', 'r.2-2 working']);
    expect(await run.runtime.taskDocument('r.2-2')).toMatch(/Translate to Dutch\..*Less formal\./s);
  });

  test('a repin starts the open items again, and adds no child for feedback', async () => {
    const run = await withChildren([building()]);
    await run.finish('r.1');
    run.write('work.yaml', `${run.read('work.yaml')}    prompt: Take care.\n`);
    run.git('commit', '--message', 'Take care', 'work.yaml');
    expect(run.cli('repin r').all).not.toContain('own_files');
    expect([await run.children(), await run.runtime.taskDocument('r.2-2')]).toEqual([
      ['r.2-2 working'],
      expect.stringContaining('Take care.'),
    ]);
  });

  test('children that write at once have worktrees, are merged in order, and a conflict goes back to its child', async () => {
    const run = await withChildren([building({ concurrency: 2 })], { files: { 'src/shared.js': 'old\n' } });
    await run.finish('r.2', { 'src/shared.js': 'two\n', 'src/two.js': '2' });
    expect([run.read('src/shared.js'), await run.children()]).toEqual(['old\n', ['r.1 working', 'r.2 complete']]);
    await run.finish('r.1', { 'src/shared.js': 'one\n' });
    expect([run.read('src/shared.js'), await run.children()]).toEqual(['one\n', ['r.1 complete', 'r.2 working']]);
    const { worktree } = await run.runtime.status('r.2');
    expect(run.read(`${worktree.path}/src/shared.js`)).toMatch(/<{7}.*={7}.*>{7}/s);
    expect(await run.runtime.taskDocument('r.2')).toMatch(/conflict.*src\/shared\.js/s);
    expect((await run.finish('r.2')).reasons).toEqual([
      expect.stringMatching(/src\/shared\.js.*marker|marker.*src\/shared\.js/s),
    ]);
    await run.finish('r.2', { 'src/shared.js': 'one\ntwo\n' });
    expect([run.read('src/shared.js'), run.read('src/two.js'), existsSync(worktree.path)]).toEqual([
      'one\ntwo\n',
      '2',
      false,
    ]);
    await run.complete();
    expect([(await run.status()).status, await run.runtime.verify('r')]).toEqual(['awaiting_review', []]);
    expect([
      run.git('worktree', 'list').trim().split('\n').length,
      run.git('branch', '--list').trim().split('\n').length,
    ]).toEqual([1, 1]);
    await expect(recordRun(run.runtime, 'r', { out: project().path('recorded') })).rejects.toThrow('run.conflicted');
  });

  test('a run whose worktrees merged with no conflict can be recorded', async () => {
    const run = await withChildren([building({ concurrency: 2 })]);
    for (const item of [2, 1]) await run.finish(`r.${item}`, { [`src/${item}.js`]: 'Code' });
    await run.complete();
    expect((await recordRun(run.runtime, 'r', { out: project().path('recorded') })).status).toBe('passed');
  });

  test("the parent's exclusions bind its children, and its review covers what they wrote", async () => {
    const run = await withChildren([{ ...building(), writes: ['!src/keys/**'] }], { plan: '- [ ] One\n' });
    expect((await run.runtime.write('r.1', 'src/keys/a.js', 'x')).outcome).toBe('refused');
    await run.finish('r.1', { 'src/a.js': '1' });
    await run.complete();
    run.write('src/a.js', '2');
    expect((await run.review('approve')).reasons).toEqual([expect.stringContaining('src/a.js has changed')]);
  });
});

test("the tracker shows one child's review at a time, and a comment answers that one", async () => {
  const { hub, act, submit, cli, write, json } = await tracked([PLAN, ASKING], { files: CHILD_FILES });
  await submit('runs/r/plan.md', 'A plan.');
  for (const name of ['b', 'a']) {
    write(`runs/r/ideas/${name}/idea.md`, `The idea of ${name}.`);
    await cli(`complete r.${name}`);
  }
  for (const name of ['b', 'a']) {
    expect(hub.posted().at(-1)).toContain(`The idea of ${name}.`);
    hub.comment('lead', '/approve');
    await act('advance');
    expect((await json(`status r.${name}`)).status).toBe('complete');
  }
  await act('advance');
  expect([hub.labels, hub.posted().filter((body) => body.includes('The idea')).length]).toEqual([
    ['bug', 'loop:complete'],
    2,
  ]);
});

test.skipIf(!CHROMIUM)("the page draws the children, and has a child's review under its parent", async () => {
  const run = await withChildren([ASKING]);
  await run.finish('r.a', { 'runs/r/ideas/a/idea.md': 'An idea.' });
  const { page, sees, click, server, errors } = await opened(run);
  await sees('0 of 2 done');
  expect(await audit(page, 'children')).toEqual([]);
  await page.goto(server.url);
  await sees('1 run waiting for you');
  expect(await audit(page, 'children-inbox')).toEqual([]);
  await page.getByRole('link', { name: /r\.a/ }).click();
  await sees('An idea.');
  await click('Approve');
  await sees('The run is complete');
  await page.goto(server.at('r'));
  await sees('1 of 2 done');
  expect(errors).toEqual([]);
});
