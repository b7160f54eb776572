import { execSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { withoutMarks } from '../../../src/input/markdown/checkboxes.ts';
import { started } from '../../support/project.js';

const SCHEMA = { type: 'object', required: ['name'], properties: { name: { type: 'string' } } };

function gate(condition, files = {}, more = {}, settings = '') {
  const artifacts = Object.entries(files).map(([name, text]) => [`runs/r/${name}`, text]);
  return started(
    {
      schemas: { Thing: 'thing.json' },
      decisions: { fine: ['one'] },
      phases: [{ id: 'one', artifacts_optional: ['a.md', 'a.json', 'a.yaml', 'all/'], prerequisites: [condition] }],
      ...more,
    },
    { files: { 'runthrough.yaml': settings, 'thing.json': JSON.stringify(SCHEMA), ...Object.fromEntries(artifacts) } },
  );
}

/** The reasons why a claim is blocked, or '' if it is not. */
const reasons = async (...args) => (await (await gate(...args)).complete()).reasons.join('\n');

describe('file_has_sections', () => {
  const sections = (text) => reasons({ file_has_sections: ['a.md', 'Café menu'] }, { 'a.md': text });
  test.each([
    '###### CAFÉ MENU\nText',
    '## 2.1. **Café** _menu_:\n\nText',
    'Café menu\n---------\n\nText',
    '## Cafe\u0301 menu ##\r\n\r\nText',
    '##\u00a0Café\u00a0menu\nText',
    '## Café menu\n### Drinks\nTea',
    '## Café menu\nTODO: more\n\nTea',
    '## Café menu\n```\ncode\n```',
    '---\ntitle: x\n---\n## Café menu\nTodo lists are kept.',
  ])('holds for %j', async (text) => expect(await sections(text)).toBe(''));

  test.each([
    ['```\n## Café menu\nText\n```', 'no section'],
    ['<!--\n## Café menu\nText\n-->', 'no section'],
    ['## Café menus\nText', 'no section'],
    ['## Café menu\n## Next\nText', 'placeholders'],
    ['## Café menu\n### Drinks\n', 'placeholders'],
    ['## Café menu\nTODOs here\n\n&nbsp;\u200b', 'placeholders'],
    ['## Café menu\nTBD later\n- TODO\n\n<!-- fill\n\nin -->', 'placeholders'],
  ])('is false for %j', async (text, why) =>
    expect(await sections(text)).toMatch(new RegExp(`a.md.*${why}.*Café menu`)),
  );
});

test.each([
  [{ file_exists: 'a.md' }, { 'a.md': 'x' }, ''],
  [{ file_exists: 'a.md' }, { 'a.md': ' \n' }, 'a.md is empty'],
  [{ file_exists: 'all/' }, {}, 'all/ is missing'],
  [{ file_contains: ['a.md', 'one\ntwo'] }, { 'a.md': 'one\r\ntwo' }, ''],
  [{ file_contains: ['a.md', 'approved'] }, { 'a.md': '---\nstatus: approved\n---\nx' }, 'does not contain'],
  [{ file_contains: ['all/', 'x'] }, { 'all/1.txt': 'x', 'all/deep/2.txt': 'y' }, 'all/deep/2.txt does not contain'],
  [{ file_validates: ['a.yaml', 'Thing'] }, { 'a.yaml': 'name: x' }, ''],
  [{ file_validates: ['a.json', 'Thing'] }, { 'a.json': '{"name": 1}' }, '/name must be string'],
  [{ file_validates: ['a.json', 'Thing'] }, { 'a.json': '{name' }, 'does not parse'],
  [{ not: { file_validates: ['a.json', 'Thing'] } }, { 'a.json': '{name' }, ''],
  [{ checkboxes_done: 'a.md' }, { 'a.md': '* [X] a\n\n```\n- [ ] code\n```' }, ''],
  [{ checkboxes_done: 'a.md' }, { 'a.md': 'None' }, 'has no checkbox'],
  [{ checkboxes_done: 'a.md' }, { 'a.md': '- [x] a\n  1. [ ] inner' }, 'open checkbox: inner'],
  [{ checkboxes_done: 'a.md' }, { 'a.md': '- [x] a\n- [] slip' }, 'open checkbox: slip'],
  [{ checkboxes_done: 'a.md' }, { 'a.md': '- [x] a\n-\u00a0[\u00a0] pasted' }, 'open checkbox: pasted'],
  [{ not: { file_contains: ['a.md', 'status: draft'] } }, { 'a.md': '---\nstatus: draft\n---\nx' }, 'must not'],
  [{ file_has_sections: ['a.md', '30 days', '90 days'] }, { 'a.md': '# 1. 30 days\nx' }, 'no section "90 days"'],
  [{ file_has_sections: ['a.md', '30 days', '2. End'] }, { 'a.md': '# 30 days\nx\n# 7 End\nx' }, ''],
  [{ file_has_checkboxes: 'a.md' }, { 'a.md': '- [ ] a' }, ''],
  [{ file_has_checkboxes: 'a.md' }, { 'a.md': 'see a[ ] in prose' }, 'has no checkbox'],
  [{ decision_subject_exists: ['fine', 'x'] }, {}, 'No decision fine about "x"'],
  [{ phase_skipped: 'one' }, {}, 'one was not skipped'],
  [{ not: { file_exists: 'a.md' } }, {}, ''],
  [{ not: { file_contains: ['a.md', 'x'] } }, {}, 'a.md is missing'],
  [{ not: { all: [{ file_contains: ['a.md', 'x'] }, { file_exists: 'a.json' }] } }, {}, 'a.md is missing'],
  [{ any: [{ file_contains: ['a.md', 'x'] }, { file_exists: 'a.json' }] }, { 'a.json': '1' }, ''],
  [{ any: [{ file_exists: 'a.md' }, { decision_exists: 'fine' }] }, {}, 'a.md is missing.\n- No decision fine'],
])('%j with %j: %s', async (condition, files, reason) => {
  expect(await reasons(condition, files)).toEqual(reason === '' ? '' : expect.stringContaining(reason));
});

test('file_confirmed wants each file of a folder confirmed, by a confirmation', async () => {
  const run = await gate({ file_confirmed: ['all/', 'fine'] }, { 'all/1.txt': 'x', 'all/2.txt': 'y' });
  const confirm = async (artifact) => {
    await run.runtime.call('r', 'reviewer_confirm', { title: artifact, artifact, decision: 'fine' });
    await run.review('answer', { answer: { confirm: true } });
  };
  await confirm('all/1.txt');
  await run.runtime.call('r', 'reviewer_select', {
    title: 'T',
    decision: 'fine',
    options: [{ id: 'all/2.txt', label: 'L' }],
  });
  await run.review('answer', { answer: { choose: ['all/2.txt'] } });
  expect((await run.complete()).reasons).toEqual([expect.stringContaining('all/2.txt is not confirmed')]);
  await confirm('all/2.txt');
  expect((await run.complete()).outcome).toBe('accepted');
});

test('an artifact that is a link, or too large, blocks', async () => {
  const run = await gate({ file_exists: 'a.md' }, { 'all/big.md': 'x'.repeat(2 ** 21 + 1) });
  symlinkSync(run.path('thing.json'), run.path('runs/r/a.md'));
  expect((await run.complete()).reasons.join()).toMatch(/a.md is a symbolic link.*big.md is over the limit of 2 MB/);
});

describe('command_succeeds', () => {
  const node = (script, ...args) => [process.execPath, '-e', script, ...args];
  const verdict = (command, wrap = (one) => one) =>
    reasons(wrap({ command_succeeds: 'c' }), {}, { commands: { c: command } });

  test('gives the end of the output, and no shell reads the arguments', async () => {
    const found = await verdict(
      node('console.error("x".repeat(9000), process.argv[1]); process.exitCode = 3', '$HOME;id'),
    );
    expect(found).toMatch(/^The command c failed with exit code 3:\n… x+ \$HOME;id$/);
    expect(found.length).toBeLessThan(4100);
  });

  test('cannot be evaluated if it cannot start or times out, also under not', async () => {
    expect(await verdict(['no-such-program'], (not) => ({ not }))).toContain('"no-such-program" was not found');
    expect(await verdict({ argv: node('setInterval(() => {}, 99)'), timeout: 0.2 }, (not) => ({ not }))).toContain(
      'timed out',
    );
  });

  test('gets its folder, its variables and the facts of the run', async () => {
    const script = 'require("fs").writeFileSync("seen.json", JSON.stringify(process.env))';
    const run = await started(
      {
        commands: { c: { argv: node(script), cwd: 'sub', env: { MODE: 1 } } },
        phases: [{ id: 'one', prerequisites: [{ command_succeeds: 'c' }] }],
      },
      { git: true, files: { 'sub/keep': '' } },
    );
    await run.complete();
    expect(JSON.parse(run.read('sub/seen.json'))).toMatchObject({
      MODE: '1',
      RUNTHROUGH_RUN: 'r',
      RUNTHROUGH_ARTIFACTS: run.path('runs/r'),
      RUNTHROUGH_BASE: run.git('rev-parse', 'HEAD').trim(),
    });
  });

  test('is shown to the agent as a line that a shell reads as the same words', async () => {
    const argv = ['printf', '%s|', 'two words', "it's", '$HOME', '*'];
    const run = await gate({ command_succeeds: 'c' }, {}, { commands: { c: argv } });
    const [, line] = /The command c is `(.*)`/.exec(await run.runtime.taskDocument('r'));
    expect(execSync(line, { encoding: 'utf8' })).toBe("two words|it's|$HOME|*|");
  });

  test('is not started for a claim that is refused', async () => {
    const run = await gate({ command_succeeds: 'c' }, {}, { commands: { c: node('require("fs").mkdirSync("ran")') } });
    await run.review('cancel');
    await run.complete();
    expect(existsSync(run.path('ran'))).toBe(false);
  });
});

test.each([
  '<details><summary>More</summary>\n- [ ] b\n</details>',
  '- <!-- id --> [ ] b',
  '- **[ ]** b',
  '        - [ ] b',
  '\nText\n2. [ ] b',
  '-\n  [ ] b',
  '> * [ ] b',
  '<!-- never closed\n- [ ] b',
  `${Array.from({ length: 70 }, (_, depth) => `${'  '.repeat(depth)}- x`).join('\n')}\n- [ ] b`,
])('an open box is found, and can be ticked, in %j', async (text) => {
  expect(await reasons({ checkboxes_done: 'a.md' }, { 'a.md': `- [x] a\n${text}` })).toBe(
    'a.md has an open checkbox: b',
  );
  expect(withoutMarks(`- [x] a\n${text.replace('[ ]', '[x]')}`)).toBe(`- [ ] a\n${text}`);
});

test.each([
  '~~~\n- [x] b\n~~~',
  'Text\n\n    - [x] b',
  '<!--\n- [x] b\n-->',
  '<pre>\n- [x] b\n</pre>',
  '- [x](url)',
  '[x] b',
  '- a [x]',
])('there is no box in %j', async (text) => {
  expect(await reasons({ checkboxes_done: 'a.md' }, { 'a.md': text })).toContain('a.md has no checkbox.');
  expect(withoutMarks(text)).toBe(text);
});
