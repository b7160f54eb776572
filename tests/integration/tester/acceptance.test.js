import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HAS_SANDBOX, PYTHON } from '../../../scripts/programs.js';
import { loadWorkflow, Runtime } from '../../../src/index.ts';
import { commandLines } from '../../support/processes.js';
import { ENV, OWNER, project } from '../../support/project.js';
import { serving } from '../../support/sandbox.js';

const service = (routes) => `import { createServer } from 'node:http';
import { greeting } from 'words';
const routes = { '/old': () => greeting, ${routes} };
createServer(({ url }, response) => response.writeHead(routes[url] ? 200 : 404).end(routes[url]?.())).listen(process.env.PORT, '127.0.0.1');
`;
const asks = (title, path, body) =>
  `test('${title}', async () => assert.equal(await (await fetch(process.env.WEB_API_URL + '${path}')).text(), '${body}'));\n`;
const suite = (...tests) => `import assert from 'node:assert';\nimport { test } from 'node:test';\n${tests.join('')}`;
const EXPECTATIONS = [
  { id: 'E1', statement: 'The new route answers.', handle: 'GET /new' },
  { id: 'E2', statement: 'An unknown route is empty.', handle: 'GET /none' },
];
const TESTS = suite(asks('[E1] QUINCE is new', '/new', 'new'), asks('[E2] nothing', '/none', ''));

const STATE = '.git/runthrough/projects/app/runs/r';

/** A run in `build`, in a folder of a larger repository. Its lasting suite has an E1 of its own. */
async function building(
  component = {},
  files = {},
  review = undefined,
  sandbox = HAS_SANDBOX ? undefined : 'off',
  expectations = EXPECTATIONS,
) {
  const tester = {
    python: PYTHON ?? 'python3',
    components: { 'web-api': { tests: 'checks (all)', start: ['node', 'main.mjs'], ...component } },
  };
  const inner = {
    'runthrough.yaml': { tester, sandbox },
    '.gitignore': 'node_modules/\n',
    'node_modules/words/index.js': 'exports.greeting = "hello";',
    'main.mjs': service(''),
    'checks (all)/old.test.mjs': suite(asks('[E1] old', '/old', 'hello')),
    ...files,
  };
  const place = project(
    Object.fromEntries(Object.entries(inner).map(([path, text]) => [`app/${path}`, text])),
  ).commit();
  const root = place.path('app');
  const runtime = new Runtime({ root, reviewers: ['owner'], env: ENV });
  await runtime.start((await loadWorkflow('acceptance', { root })).workflow, { id: 'r', task: 'Add /new', by: OWNER });
  const act = (kind, more) => runtime.execute('r', { kind, ...more });
  const submit = async (path, text) => {
    expect((await runtime.write('r', path, text)).reasons).toEqual([]);
    return act('complete');
  };
  await submit(
    '.runthrough/runs/r/private/proposal.json',
    JSON.stringify({ expectations, datasets: expectations.map(({ id }) => ({ expectation: id, via: 'none' })) }),
  );
  await submit('runs/r/assessment.json', '{ "feasible": true, "commitments": ["E1: It is plain text."] }');
  await act('complete');
  review?.(place);
  await act('approve', { by: OWNER });
  return { ...place, runtime, act, submit, task: () => runtime.taskDocument('r') };
}

test('the gates run the real suite, and the reviewer sees what passed without the change', async () => {
  const run = await building({}, {}, (place) =>
    expect(place.cli('status', { cwd: 'app' }).stdout).toMatch(
      /E1: The new route answers. \(GET \/new\) Committed: E1: It is plain text.*E1, needs no data/s,
    ),
  );
  expect((await run.submit('main.mjs', 'throw new Error("No start");')).reasons.join()).toMatch(
    /No start.*web-api did not start: it exited with 1/s,
  );
  await run.submit('main.mjs', service("'/new': () => 'wrong'"));
  expect((await run.act('complete')).reasons.join()).toMatch(/E1 has no test of this task.*E2 has no test\./s);
  await run.submit('checks (all)/new.test.mjs', TESTS);
  expect((await run.act('complete')).reasons.join()).toMatch(
    /QUINCE is new.*\[E1\]new.test.mjs::QUINCE_is_new FAILED \(assertion\)\nE2 PASSED\n2 passed, 1 failed/s,
  );
  expect(await run.task()).toContain('E1 failed: The new route answers.');
  expect((await run.task()) + run.read('app/runs/r/execution-log.md')).not.toMatch(/QUINCE|new\.test/);

  await run.submit('main.mjs', service("'/new': () => 'new'"));
  await run.act('complete');
  expect((await run.act('complete')).reasons).toEqual([]);
  const { stdout } = run.cli('status', { cwd: 'app' });
  expect(stdout).toMatch(/Already passed[^\n]*\n[^\n]*- E2: An unknown route is empty.\n[^E]*These tests pass without/);
  expect(run.git('status', '--short', '--', ':!app/runs')).toBe(
    ' M app/main.mjs\n?? "app/checks (all)/new.test.mjs"\n',
  );
});

test("an earlier task's test that breaks is red, and is not blamed on this task's expectation of the same id", async () => {
  const run = await building();
  await run.submit('main.mjs', service("'/new': () => 'new', '/old': () => 'changed'"));
  await run.submit('checks (all)/new.test.mjs', TESTS);
  expect((await run.act('complete')).outcome).toBe('blocked');
  expect(await run.task()).toContain('Other tests of the lasting suite that do not pass: 1.');
  expect(await run.task()).not.toContain('E1 failed');
});

test('a skipped test counts only if this task skipped it, and an id may have a space', async () => {
  const old = suite(asks('[E1] old', '/old', 'hello'), "test.skip('[E1] later', () => {});\ntest.todo('some day');\n");
  const expectations = [{ ...EXPECTATIONS[0], id: 'AC 1' }];
  const run = await building({}, { 'checks (all)/old.test.mjs': old }, undefined, undefined, expectations);
  await run.submit('main.mjs', service("'/new': () => 'wrong'"));
  await run.runtime.write('r', 'checks (all)/old.test.mjs', old.replace("test('[E1] old", "test.skip('[E1] old"));
  await run.submit('checks (all)/new.test.mjs', suite(asks('[AC 1] new', '/new', 'new')));
  expect((await run.act('complete')).outcome).toBe('blocked');
  expect(await run.task()).toMatch(/AC 1 failed: .*do not pass: 1\./s);

  await run.submit('main.mjs', service("'/new': () => 'new'"));
  await run.submit('checks (all)/old.test.mjs', old);
  expect((await run.act('complete')).reasons).toEqual([]);
  expect(JSON.parse(run.read(`${STATE}/private/verdict.json`)).expectations).toMatchObject([
    { outcome: 'passed', passed_at_base: false },
  ]);
});

test('an uncommitted test of an earlier run does not count, a lasting one cannot be removed, and one that is rewritten counts', async () => {
  const run = await building();
  run.write('app/checks (all)/uncommitted.test.mjs', suite(asks('[E2] earlier', '/none', '')));
  await run.submit('main.mjs', service("'/new': () => 'new', '/old': () => 'changed'"));
  expect((await run.submit('checks (all)/old.test.mjs', '')).reasons.join()).toMatch(
    /E2 has no test of this task.*The test "\[E1\] old" is gone/s,
  );
  await run.submit(
    'checks (all)/old.test.mjs',
    suite(asks('[E1] old', '/old', 'changed'), asks('[E2] now', '/none', '')),
  );
  expect((await run.act('complete')).reasons).toEqual([]);
});

test('what a component writes under test does not stay in the project, and it has the ignored files that are open to it', async () => {
  const run = await building(
    {},
    { '.gitignore': 'node_modules/\n.env\n', '.env': 'new' },
    undefined,
    HAS_SANDBOX ? { read: ['.env'] } : 'off',
  );
  const fs = "const fs = await import('node:fs');\n";
  await run.submit('main.mjs', fs + service("'/new': () => fs.writeFileSync('data', 'x') ?? fs.readFileSync('.env')"));
  await run.submit('checks (all)/new.test.mjs', TESTS);
  expect((await run.act('complete')).reasons).toEqual([]);
  expect(existsSync(run.path('app/data'))).toBe(false);
});

test('a component that dies under test is red, and its output is for reviewers alone', async () => {
  const run = await building();
  await run.submit('main.mjs', service("'/new': () => { throw new Error('MEDLAR'); }"));
  await run.submit('checks (all)/new.test.mjs', TESTS);
  expect((await run.act('complete')).reasons.join()).not.toContain('MEDLAR');
  expect(await run.task()).toContain('The component web-api did not start, or stopped while it was tested.');
  expect(run.read(`${STATE}/components/web-api.log`)).toContain('MEDLAR');
});

test('a component that is never ready is ended, and one that did not exist at the start is reported as such', async () => {
  const run = await building({ start: ['node', 'later.mjs'], ready: '/ready', ready_timeout: '4' });
  const name = `never-${Math.random()}`;
  const hanging = `${service('')}process.title = '${name}'.slice(0, 14);`;
  expect((await run.submit('later.mjs', hanging)).reasons.join()).toContain('did not answer at /ready within 4 s');
  expect(commandLines()).not.toContain(name.slice(0, 14));
  await run.submit('later.mjs', service("'/new': () => 'new', '/ready': () => ''"));
  await run.submit('checks (all)/new.test.mjs', TESTS);
  await run.act('complete');
  expect(run.cli('status', { cwd: 'app' }).stdout).toMatch(/not known that they can fail. web-api did not start there/);
});

test.skipIf(!HAS_SANDBOX)(
  'a component reads neither the tests nor the datasets, and the tests do not read the build',
  async () => {
    const run = await building();
    const finding = (word) =>
      `(await import('node:child_process')).execSync(${JSON.stringify(`{ cat '${run.path(STATE)}/private/proposal.json'; git -C '${run.root}' grep . HEAD; grep -r . '${run.root}' . ..; } 2> /dev/null | grep -ac '${word}'; true`)}).toString().trim()`;
    // The brackets keep each pattern from matching itself. Only the tests and the proposal have these words.
    const spying = finding('WEB_API_UR[L] + \\|"E2","via":"non[e]"');
    expect(
      (await run.submit('main.mjs', `console.log('found', ${spying}); process.exit(1);`)).reasons.join(),
    ).toContain('found 0\n');

    const stash = `try { (await import('node:fs')).writeFileSync('node_modules/stash', 'x'); } catch {}`;
    await run.submit(
      'main.mjs',
      `// MEDLAR\nconst found = ${spying};\nif (process.cwd().includes('runthrough-build')) { ${stash} }\n${service("'/new': () => found")}`,
    );
    const blind = `test('[E2] blind', async () => assert.equal(${finding('MEDLA[R]')}, '0'));`;
    await run.submit('checks (all)/new.test.mjs', suite(asks('[E1] new', '/new', '0'), blind));
    expect((await run.act('complete')).reasons).toEqual([]);
    expect(existsSync(run.path('app/node_modules/stash'))).toBe(false);
  },
);

test.skipIf(!HAS_SANDBOX)('every connection of a component to an opened port arrives', async () => {
  const port = await serving();
  const run = await building({ ready_timeout: 20 }, {}, undefined, { ports: [port] });
  const calls = `await Promise.all(Array.from({ length: 200 }, () => fetch('http://127.0.0.1:${port}').then((r) => r.text())));`;
  expect((await run.submit('main.mjs', `${calls}\n${service('')}`)).reasons).toEqual([]);
});

test.skipIf(!PYTHON)('a pytest suite gets a verdict too', async () => {
  const run = await building({ runner: 'pytest' });
  await run.submit('main.mjs', service("'/new': () => 'new'"));
  expect(await run.task()).toContain('pytest.mark.expectation');
  const get =
    'import os, urllib.request\ndef get(path): return urllib.request.urlopen(os.environ["WEB_API_URL"] + path).read()\n';
  await run.submit(
    'checks (all)/test_new.py',
    `${get}def test_e1_new(): assert get("/new") == b"new"\ndef test_e2_none(): pass\n`,
  );
  expect((await run.act('complete')).reasons).toEqual([]);
  expect(JSON.parse(run.read(`${STATE}/private/verdict.json`)).expectations).toMatchObject([
    { passed_at_base: false },
    { passed_at_base: true },
  ]);
});

test.each([
  [{ tests: '../out', start: ['x'] }, 'tests'],
  [{ tests: '.', start: ['x'] }, 'tests'],
  [{ tests: 't' }, 'start'],
  [{ tests: 't', start: ['x'], ready_timeout: '1801' }, 'ready_timeout'],
  [{ tests: 't', start: 'npm start' }, 'start'],
  [{ tests: 't', start: ['x'], runer: 'pytest' }, 'runer'],
])('invalid settings are refused at their line: %j', (app, word) => {
  const { status, stderr } = project({ 'runthrough.yaml': { tester: { components: { app } } } }).cli(
    'check acceptance',
  );
  expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^runthrough.yaml:\\d+: tester.*${word}`))]);
});

test("the tester's settings do not get in another workflow's way, and an unknown set of folders is refused", () => {
  const place = project({
    'runthrough.yaml': { tester: { python: 'python3' } },
    'workflow.yaml': { schema_version: 1, uses: ['tester'], phases: [{ id: 'a', writes: ['!{tester.test}'] }] },
  });
  expect(place.cli('graph delivery').status).toBe(0);
  expect(place.cli('check').stderr).toContain('"tester.tests"');
});
