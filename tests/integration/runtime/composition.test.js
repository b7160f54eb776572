// Inputs, fields, appends, drafts, labels and rounds of review.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { play, project, started, withSandboxIfAny } from '../../support/project.js';

const passes = async (workflow, scenario) => expect((await play(workflow, scenario)).message).toBeUndefined();
const emit = (artifact, text, more) => ({ emit: { artifact, text, ...more } });

describe('inputs', () => {
  const inputs = { name: { description: 'Who to greet.' }, count: { type: 'integer', default: 2 } };

  test('a value is text in a prompt, an argument and a variable', () => {
    const value = `$(touch hit); "'\`touch hit\` {inputs.count} $& =`;
    const script = 'console.log(JSON.stringify([process.argv[2], process.env.RUNTHROUGH_INPUT_NAME])); process.exit(1)';
    const phase = {
      id: 'a',
      prompt: 'Greet {inputs.name} {inputs.count} times.',
      prerequisites: [{ command_succeeds: 'greet' }],
    };
    const workflow = {
      schema_version: 1,
      inputs,
      commands: { greet: ['node', 'greet.js', '{inputs.name}'] },
      phases: [phase],
    };
    const place = withSandboxIfAny(project({ 'workflow.yaml': workflow, 'greet.js': script }));
    expect(place.json(['start', '.', 'Task', '--input', `name=${value}`]).inputs).toEqual({ name: value, count: 2 });
    expect(place.cli('task').stdout).toContain(`Greet ${value} 2 times.`);
    expect(place.json('complete').reasons[0]).toContain(JSON.stringify([value, value]));
    expect(existsSync(place.path('hit'))).toBe(false);
  });

  test.each([
    ['', /"name" has no default.*Who to greet/],
    ['--input name=a --input count=1.5', /"count" takes a whole number/],
    ['--input name=a --input cuont=1', /no input "cuont".*name, count/],
    ['--input name', /name=value/i],
  ])('start %s starts nothing, and says why', (flags, message) => {
    const place = project({ 'workflow.yaml': { schema_version: 1, inputs, phases: [{ id: 'a' }] } });
    expect(place.cli(`start . Task ${flags}`.trim()).all).toMatch(message);
    expect(existsSync(place.path('runs'))).toBe(false);
  });
});

describe('field_equals', () => {
  const gate = (file, field, value, wrap = (one) => one) => ({
    phases: [
      {
        id: 'a',
        advance: 'auto',
        artifacts_out: [file],
        prerequisites: [wrap({ field_equals: [file, field, value] })],
      },
    ],
  });

  test.each([
    ['v.json', 'status', 'approved', '{"status":"approved"}'],
    ['v.json', 'a.0.ok', true, '\ufeff{ "a": [ { "ok" : true } ] }\r\n'],
    ['v.json', 'score', 1, '{"score":1.0}'],
    ['v.yaml', 'status', 'approved', "status:   'approved' # at last\n"],
    ['v.md', 'status', 'approved', '---\r\nstatus: approved\r\n---\r\nText\r\n'],
  ])('%s: %s is %s in %j', (file, field, value, text) =>
    passes(gate(file, field, value), { steps: [emit(file, text), 'complete'], expect: { status: 'complete' } }),
  );

  test('a missing field or a broken file passes neither the condition nor its "not"', async () => {
    for (const wrap of [undefined, (not) => ({ not })]) {
      const steps = [
        ...[emit('v.json', '{"staus":"ok"}'), { complete: { blocked: 'has no field status' } }],
        ...(wrap ? [] : [emit('v.json', '{"status":"ok "}'), { complete: { blocked: 'is "ok ", not "ok"' } }]),
        ...[emit('v.json', '{"status":'), { complete: { blocked: 'does not parse' } }],
      ];
      await passes(gate('v.json', 'status', 'ok', wrap), { steps, expect: { status: 'working' } });
    }
  });

  test('approval does not set a status that a condition reads, and the lock covers it', () =>
    passes(
      {
        phases: [
          { id: 'a', advance: 'auto', artifacts_out: ['v.md'] },
          { id: 'b', prerequisites: [{ field_equals: ['v.md', 'status', 'approved'] }] },
        ],
      },
      {
        steps: [
          ...[
            emit('v.md', '---\nstatus: rejected\n---\nNo.\n'),
            'complete',
            { complete: { blocked: 'is "rejected"' } },
          ],
          { edit: { artifact: 'v.md', text: '---\nstatus: approved\n---\nNo.\n' } },
          { complete: { blocked: 'v.md was changed' } },
        ],
        expect: { phase: 'b' },
      },
    ));

  test('check points from file_contains to it', () => {
    const prerequisites = [
      ['v.json', '"ok": true'],
      ['v.md', 'status: approved'],
      ['v.md', 'Note: fine'],
    ].map((file_contains) => ({ file_contains }));
    const place = project({
      'workflow.yaml': { schema_version: 1, phases: [{ id: 'a', artifacts_out: ['v.json', 'v.md'], prerequisites }] },
    });
    expect(place.json('check').findings.map(({ kind, remedy }) => [kind, remedy])).toEqual([
      ['field_as_text', 'Write "field_equals: [v.json, ok, true]".'],
      ['field_as_text', 'Write "field_equals: [v.md, status, approved]".'],
    ]);
  });
});

test('a file grows in the phases that may append to it, and what each approved stays locked', async () => {
  const appending = (id) => ({ id, advance: 'auto', appends: ['log.md'] });
  const run = await started({
    phases: [{ id: 'a', advance: 'auto', artifacts_out: ['log.md'] }, appending('b'), appending('c'), { id: 'd' }],
  });
  const write = async (edit) =>
    (await run.runtime.write('r', 'runs/r/log.md', edit(run.read('runs/r/log.md')))).outcome;
  run.write('runs/r/log.md', 'One');
  await run.complete();
  expect(await write((text) => `${text.trimEnd()} is wrong`)).toBe('refused');
  expect(await write((text) => `${text}\nTwo\n`)).toBe('accepted');
  await run.complete();
  expect(await write((text) => text.replace('Two', '2'))).toBe('refused');
  const approved = run.read('runs/r/log.md');
  run.write('runs/r/log.md', approved.replace('Two\n', ''));
  expect((await run.complete()).reasons).toEqual([expect.stringContaining('log.md was changed')]);
  await run.review('restore');
  expect(run.read('runs/r/log.md')).toBe(approved);
  expect(await write((text) => `${text}Three\n`)).toBe('accepted');
  await run.complete();
  expect(await write((text) => `${text}Four\n`)).toBe('refused');
  expect(await run.runtime.verify('r')).toEqual([]);
});

test('a draft is kept, is no evidence before its phase, and is approved again', () => {
  const phase = (id, more) => ({ id, artifacts_out: [`${id}.md`], ...more });
  const first = phase('a', { advance: 'auto', prerequisites: [{ not: { file_exists: 'b.md' } }] });
  return passes(
    { phases: [first, phase('b'), phase('c', { on_changes: 'a', keep_drafts: true })] },
    {
      steps: [
        ...[
          emit('a.md', 'A'),
          'complete',
          emit('b.md', 'The draft.'),
          'complete',
          'approve',
          emit('c.md', 'C'),
          'complete',
        ],
        { request_changes: { note: 'Again.' } },
        { expect: { phase: 'a', locked: [], artifacts: { 'b.md': { contains: 'The draft.', lacks: 'approved' } } } },
        emit('b.md', 'Too early.', { refused: true }),
        'complete',
        { expect: { task_document: { contains: ['a draft from before', 'The draft.'] } } },
        'complete',
        { expect: { status: 'awaiting_review', phase: 'b' } },
        { reopen: { phase: 'a' } },
      ],
      expect: { artifacts: { 'b.md': { contains: 'The draft.' }, 'c.md': { contains: 'C' } } },
    },
  );
});

test('a phase can leave the label alone, and its rounds of review have a cap', () => {
  const round = ['complete', { request_changes: { note: 'More.' } }];
  return passes(
    {
      phases: [
        { id: 'a', advance: 'auto' },
        { id: 'b', keep_label: true, review_rounds: 2 },
      ],
    },
    {
      steps: [
        'complete',
        ...round,
        { expect: { status: 'working' } },
        ...round,
        { expect: { status: 'halted' } },
        { reopen: { phase: 'b' } },
        ...round,
      ],
      expect: { status: 'working', labels: ['loop:a'], events: [{ event: 'run.halted', attempts: 2, note: 'More.' }] },
    },
  );
});
