import { existsSync, linkSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { project, started } from '../../support/project.js';

describe('the guard', () => {
  const open = (writes = ['**']) =>
    started(
      {
        phases: [
          { id: 'one', instructions: 'prompt.md', writes },
          { id: 'two', artifacts_out: ['b.md'] },
        ],
      },
      { files: { 'prompt.md': 'Do it' } },
    );

  test.each([
    'workflow.yaml',
    'prompt.md',
    'scenarios/x/scenario.yaml',
    'sub/runthrough.yaml',
    '.GIT/config',
    '.gitignore',
    'runs/r/b.md',
    '../x',
    'a\0b',
  ])('keeps ** from %j', async (path) =>
    expect((await (await open()).runtime.write('r', path, 'X')).outcome).toBe('refused'),
  );

  test('lets a glob that names .gitignore reach it', async () => {
    expect((await (await open(['.gitignore'])).runtime.write('r', '.gitignore', 'X')).outcome).toBe('accepted');
  });

  test('follows links, also to a file that is not there yet', async () => {
    const [run, outside] = [await open(), project()];
    mkdirSync(run.path('src'));
    const links = { 'src/out': outside.root, 'src/new': outside.path('new'), 'src/later': '../runs/r/b.md' };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, run.path(path));
    for (const path of ['src/out/x', 'src/out/../x', 'src/new', 'src/later']) {
      expect((await run.runtime.write('r', path, 'X')).outcome, path).toBe('refused');
    }
    expect([readdirSync(outside.root), existsSync(run.path('runs/r/b.md'))]).toEqual([[], false]);
  });

  test('does not write through a hard link', async () => {
    const run = await open();
    linkSync(run.path('prompt.md'), run.path('twin.md'));
    await run.runtime.write('r', 'twin.md', 'X');
    expect(run.read('prompt.md')).toBe('Do it');
  });
});

describe('the task document', () => {
  const WORKFLOW = {
    commands: { tests: ['make', 'check'] },
    phases: [
      { id: 'one', advance: 'auto', artifacts_out: ['small.md', 'large.md'] },
      {
        id: 'two',
        instructions: 'two.md',
        artifacts_out: ['out.md'],
        writes: ['src/**'],
        prerequisites: [{ command_succeeds: 'tests' }],
      },
    ],
  };
  async function documentWith(large, start) {
    const files = {
      'two.md': 'Pinned words',
      'runs/r/small.md': 'Small ``` text'.padStart(900, '.'),
      'runs/r/large.md': large,
    };
    const run = await started(WORKFLOW, { files, start });
    run.write('two.md', 'Later words');
    await run.complete();
    return run.runtime.taskDocument('r');
  }

  test('holds the task, the pinned instructions, the allowance, the gate and earlier artifacts', async () => {
    const document = await documentWith('Large text');
    const parts = [
      'A task',
      'Pinned words',
      'runs/r/out.md',
      'src/**',
      'make check',
      'Small ``` text\n````',
      'Large text',
    ];
    for (const part of parts) expect(document).toContain(part);
  });

  test('gives up the largest artifact first, and says so', async () => {
    const document = await documentWith('é'.repeat(45_000));
    expect(Buffer.byteLength(document)).toBeLessThan(5000);
    expect(document).toMatch(/runs\/r\/large.md`\n\nLeft out.*Small ``` text/s);
  });

  test('stays within 80,000 bytes when the task alone is longer', async () => {
    const document = await documentWith('Large', { task: '€'.repeat(90_000) });
    expect(Buffer.byteLength(document)).toBeLessThanOrEqual(80_000);
    expect(document).toMatch(/Cut here.*Pinned words/s);
  });
});

test('the tools are those of the contract, with schemas that a client can use', async () => {
  const tools = await (await started({ phases: [{ id: 'one' }] })).runtime.tools('r');
  expect(tools.map(({ name }) => name)).toEqual([
    'status',
    'complete',
    'ask',
    'reviewer_select',
    'reviewer_decide',
    'reviewer_confirm',
    'reviewer_show',
  ]);
  const fits = new Ajv2020({ strict: false }).compile(tools[3].args);
  expect([fits({ title: 'T', options: [{ id: 'a', label: 'A' }] }), fits({ title: 'T' })]).toEqual([true, false]);
  expect(JSON.stringify(tools).length).toBeLessThan(6000);
});
