import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { walk } from '../../src/base/fs/files.ts';
import { declareProgram } from '../../src/cli/program.ts';
import { EVENT_FIELDS } from '../../src/scenario/event-fields.ts';
import { blocksOf, example, filesOf, PAGES, PIPELINE, read, TUTORIAL } from '../support/manual.js';
import { ENV, project, ROOT } from '../support/project.js';

const TSC = join(ROOT, 'node_modules/typescript/bin/tsc');
const STRICT = '--noEmit --strict --skipLibCheck --module nodenext'.split(' ');
const CHECKS = {
  'workflow.yaml': 'check workflow.yaml',
  'runthrough.yaml': 'check workflow.yaml',
  'workspace.yaml': 'sql workspace',
  'db.sql': 'sql db check',
  'proposal.json': 'tester validate proposal.json',
  'actor-agentic-context.yaml': 'tester lint',
};
const examples = (page) => Object.entries(filesOf(page));
// manual.test.js runs every block of these two, in order.
const STANDALONE = PAGES.filter((page) => page !== TUTORIAL && page !== PIPELINE);

test.each(STANDALONE.filter((page) => examples(page).length > 0))('the examples of %s work', (page) => {
  const place = project({ 'runthrough.yaml': '' });
  place.cli('init');
  if (examples(page).some(([name]) => name === 'workflow.yaml')) rmSync(place.path('scenarios'), { recursive: true });
  place.linkPackage();
  for (const [name, text] of examples(page)) place.write(name, text);
  for (const [name] of examples(page)) {
    const { status, stdout, stderr } = /\.m[jt]s$/.test(name)
      ? spawnSync(process.execPath, name.endsWith('.mts') ? [TSC, ...STRICT, name] : [name], {
          cwd: place.root,
          env: ENV,
          encoding: 'utf8',
        })
      : place.cli(CHECKS[name] ?? ['test', name]);
    expect(status, stdout + stderr).toBe(0);
  }
});

test('each example with no title is used by a test', () => {
  const tests = [...walk(join(ROOT, 'tests'), (name) => name !== 'node_modules')].filter((path) =>
    path.endsWith('.js'),
  );
  const taken = tests
    .flatMap((path) => [...read(`tests/${path}`).matchAll(/\bexample\('([^']+)', '([^']+)'\)/g)])
    .map(([, page, words]) => page + example(page, words));
  const left = STANDALONE.flatMap((page) =>
    blocksOf(page).flatMap(({ language, title, text }) =>
      title || language === 'mermaid' || taken.includes(page + text) ? [] : `${page}: ${text}`,
    ),
  );
  expect(left).toEqual([]);
});

test('the index lists every page', () => {
  const pages = PAGES.filter((page) => !page.endsWith('README.md')).map((page) => relative('docs', page));
  expect(pages.filter((page) => !read('docs/README.md').includes(`](${page}) |`))).toEqual([]);
});

test("the example beside delivery's scenarios passes", () => {
  const place = project();
  place.cli('init delivery');
  place.write('scenarios/new/scenario.yaml', /```yaml\n(.*?)```/s.exec(place.read('scenarios/README.md'))[1]);
  expect(place.json('test scenarios/new')).toMatchObject({ passed: 1 });
});

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page) =>
  [
    ...read(page)
      .replace(/^(`{3,}).*?^\1$/gms, '')
      .matchAll(/^#+ (.*)$/gm),
  ].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each([...PAGES, 'CHANGELOG.md', 'examples/catalogue/README.md'])('the links of %s resolve', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(ROOT, target))) return true;
    return anchor && anchorsOf(target).filter((one) => one === anchor).length !== 1;
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('every command and flag is in the manual', () => {
  const entries = read('docs/reference/commands.md').split('\n### ');
  const leaves = (command, words) =>
    command.commands.length > 0
      ? command.commands.flatMap((inner) => leaves(inner, [...words, inner.name()]))
      : [[words.join(' '), command.options]];
  for (const [name, options] of leaves(declareProgram(), []).filter(([name]) => name !== '__complete')) {
    const entry = entries.find((one) => one.startsWith(`${name}\n`));
    for (const word of [name, ...options.map(({ long }) => long)]) expect(entry).toContain(word);
  }
});

test('every event and field is in the manual', () => {
  const rows = read('docs/reference/runs.md').split('\n');
  for (const [event, fields] of Object.entries(EVENT_FIELDS)) {
    const row = rows.find((line) => line.startsWith(`| \`${event}\``));
    for (const name of [event, ...fields]) expect(row).toContain(`\`${name}\``);
  }
});

test('every field of a status is in the manual', () => {
  const [, section] = read('docs/reference/command-line.md').split('\n## Status\n');
  const types = read('src/runtime/views/summary.ts').split('\nexport async function')[0];
  const fields = [...types.matchAll(/^ {2}(\w+)\??:/gm)].map(([, name]) => name);
  expect(fields).toContain('can_go_back');
  expect(fields.filter((name) => !new RegExp(`[\`{ ]${name}[\`,}]`).test(section))).toEqual([]);
});

test("the example of an extension fits the package's types", () => {
  const place = project(filesOf('docs/guides/extensions.md'));
  place.linkPackage();
  const flags = [...STRICT, '--allowJs', '--checkJs', 'length.mjs'];
  const tsc = spawnSync(process.execPath, [TSC, ...flags], {
    cwd: place.root,
  });
  expect([tsc.status, String(tsc.stdout)]).toEqual([0, '']);
});
