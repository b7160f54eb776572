import { readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { HAS_SANDBOX } from '../../../scripts/programs.js';
import { walk } from '../../../src/base/fs/files.ts';
import { LOG_HEADER } from '../../../src/runtime/views/execution-log.ts';
import { project } from '../../support/project.js';
import { editor, fixed, kindsOf, NODE, PROOF_ENV, repository } from '../../support/proof/index.js';
import { agentAt, serving } from '../../support/sandbox.js';

const green = fixed(NODE);
const FIX = editor(NODE).fix().changed;
const error = (pattern) => ({ status: 2, stderr: expect.stringMatching(pattern) });

test('no repository, no commit, no such base and no test command each name the remedy', () => {
  const place = project({ 'a.txt': 'One.' });
  expect(place.cli('prove', { env: { GIT_CEILING_DIRECTORIES: place.path('..') } })).toMatchObject(error(/git init/));
  place.git('init');
  expect(place.cli('prove')).toMatchObject(error(/has no commit/));
  place.commit().write('a.txt', 'Two.');
  expect(place.cli('prove --base nowhere')).toMatchObject(error(/"nowhere"/));
  expect(place.cli('prove')).toMatchObject(error(/commands\.tests/));
  place.write('runthrough.yaml', 'commands:\n  test: [make]\nproof:\n  junit: out.xml\n');
  expect(place.cli('prove')).toMatchObject(
    error(/runthrough.yaml:2.*"tests".*runthrough.yaml:3.*junit must be array/s),
  );
});

test('a shallow clone that lacks the base says how to get it, and one that has it is proved', async () => {
  const origin = repository(NODE.files);
  origin.git('branch', '-M', 'main');
  origin.git('switch', '-c', 'fix');
  origin.change(FIX).commit();
  const clone = project();
  clone.git('clone', '--depth=1', '--no-single-branch', `file://${origin.root}`, '.');
  clone.git('remote', 'set-head', 'origin', 'main');
  expect(clone.cli('prove')).toMatchObject(error(/git fetch --unshallow/));
  expect(clone.cli('prove --base origin/main --no-mutants', { env: PROOF_ENV }).status).toBe(0);
});

test('a program that is missing, a set-up that fails and conflict markers are each a failure with its cause', async () => {
  const place = repository(NODE.files).change(FIX);
  expect((await place.prove({ command: ['no-such-runner'] })).findings).toMatchObject([
    { kind: 'cannot_run', message: expect.stringMatching(/"no-such-runner".*not found/) },
  ]);
  place.write('runthrough.yaml', {
    commands: { setup: ['sh', '-c', 'echo no registry; exit 7'] },
    ...(!HAS_SANDBOX && { sandbox: 'off' }),
  });
  expect((await place.prove()).findings).toMatchObject([
    { kind: 'cannot_run', message: expect.stringMatching(/exit code 7.*commands.setup/), output: 'no registry' },
  ]);
  place.write('README.md', 'One\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n');
  expect((await place.prove()).findings).toMatchObject([{ kind: 'conflict_markers', file: 'README.md', line: 2 }]);
});

test.each([
  ['no-such-tool', { kind: 'cannot_run', message: expect.stringContaining('lacks a program') }],
  ['false', { kind: 'command_failed', message: expect.stringContaining('before the change too') }],
])('a test script that fails on "%s" before the change too is not blamed on it', async (first, finding) => {
  const manifest = NODE.manifest({ scripts: { test: `${first} && ${NODE.script}` } });
  const place = repository({ ...NODE.files, 'package.json': manifest }).change(FIX);
  expect((await place.prove()).findings).toMatchObject([finding]);
});

test('a suite that hangs fails at its limit, and a hang that the change fixes is a test that fails first', async () => {
  const blockForEver = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)';
  const hanging = editor(green).code('return a + b', blockForEver).changed;
  expect(kindsOf(await repository(green.files).change(hanging).prove({ timeout: 4 }))).toEqual(['timed_out']);
  const proof = await repository({ ...green.files, ...hanging })
    .change(green.files)
    .prove({ timeout: 4 });
  expect(proof).toMatchObject({ verdict: 'proved', tests: { fail_first: expect.arrayContaining(['adds']) } });
});

/** A test that asks a server, which gives each of `answers` in turn and then the last for ever. */
async function asking(answers) {
  const port = await serving((_, response) => response.end(answers.length > 1 ? answers.shift() : answers[0]));
  const text = `${NODE.head}test('asks', async () => assert.equal(await (await fetch('http://127.0.0.1:${port}')).text(), 'ok'));\n`;
  return { text, settings: { sandbox: HAS_SANDBOX ? { ports: [port] } : 'off' } };
}

test('a test that fails once and then passes is reported as flaky, and is no evidence', async () => {
  // The baseline has a failing test, so it is run twice.
  const { text, settings } = await asking(['ok', 'ok', 'no', 'ok']);
  const proof = await repository({ ...NODE.files, 'test/asks.test.js': text, 'runthrough.yaml': settings })
    .change(FIX)
    .prove();
  expect(proof).toMatchObject({
    verdict: 'proved',
    findings: [{ kind: 'flaky', test: 'asks' }],
    tests: { failed: 0, fail_first: ['adds'] },
  });

  const later = await asking(['ok', 'no', 'ok']);
  const place = repository({ ...green.files, 'runthrough.yaml': later.settings });
  expect(
    kindsOf(await place.change({ ...editor(green).multiply().changed, 'test/asks.test.js': later.text }).prove()),
  ).toEqual(['no_test_fails_first']);
});

test('a failure in a cached baseline excuses nothing once its cause is gone', async () => {
  const answers = ['down'];
  const { text, settings } = await asking(answers);
  const asks = text.replace("'ok'", "math.word ?? 'ok'");
  const place = repository({ ...green.files, 'test/asks.test.js': asks, 'runthrough.yaml': settings }).change({
    'README.md': 'Words.',
  });
  expect((await place.prove()).tests.already_failing).toEqual(['asks']);
  answers[0] = 'ok';
  expect(
    (await place.change(editor(green).prepend("exports.word = 'broken';\n").changed).prove()).findings,
  ).toMatchObject([{ kind: 'test_failed', test: 'asks' }]);
});

test("a change cannot set how it is proved, and the old tests run with the old runthrough.yaml's command", async () => {
  const settings = (...tests) => ({ commands: { tests }, ...(!HAS_SANDBOX && { sandbox: 'off' }) });
  const place = repository({ ...NODE.files, 'runthrough.yaml': settings('node', '--test') });
  expect(
    kindsOf(await place.change({ 'runthrough.yaml': settings('node', '--test', 'test/other.test.js') }).prove()),
  ).toEqual(['test_removed', 'test_removed', 'settings_changed']);
  const own = {
    ...editor(green).multiply().changed,
    'runthrough.yaml': { proof: { tests: ['src/**'] }, ...(!HAS_SANDBOX && { sandbox: 'off' }) },
  };
  expect(kindsOf(await repository(green.files).change(own).prove())).toEqual(['settings_changed']);
});

test("a run's log hides its own folder from the copy, and none of the project's", async () => {
  const place = repository(green.files).change({ 'runs/r/execution-log.md': LOG_HEADER, 'runs/r/plan.md': 'Words.' });
  expect(kindsOf(await place.prove())).toEqual(['no_change']);
  expect(
    kindsOf(await place.change({ 'src/execution-log.md': LOG_HEADER, ...editor(green).multiply().changed }).prove()),
  ).toEqual(['no_test_fails_first']);
});

test("the working tree, the index and git's objects are untouched, also by a kill", async () => {
  const place = repository(NODE.files);
  place.change({ ...FIX, 'staged.md': 'Staged.' }).git('add', 'staged.md');
  // Git renews the time of an object that it finds it has already.
  const state = () =>
    [...walk(place.root)].map((path) => [
      path,
      path.startsWith('.git/objects/') || statSync(place.path(path)).ctimeMs,
      readFileSync(place.path(path), 'hex'),
    ]);
  const writes = `${NODE.head}require('fs').writeFileSync('src/stray.js', '');\nrequire('fs').rmSync('staged.md', { force: true });\n`;
  place.write('test/writes.test.js', writes);
  const before = state();
  expect((await place.prove({ mutants: true })).verdict).toBe('proved');
  expect(state()).toEqual(before);

  place.write('test/writes.test.js', `${writes}setInterval(() => {}, 1000);\n`);
  const [hanging, tmp] = [state(), project()];
  const running = place.spawn('prove', { env: { ...PROOF_ENV, TMPDIR: tmp.root } });
  await vi.waitFor(() => expect([...walk(tmp.root)].some((path) => path.endsWith('src/stray.js'))).toBe(true), {
    timeout: 60_000,
    interval: 200,
  });
  running.child.kill('SIGKILL');
  await running;
  expect(state()).toEqual(hanging);
  await vi.waitFor(() => expect(readdirSync(tmp.root)).toEqual([]), { timeout: 20_000 });
});

test("the exit code is the verdict's, and each report keeps a test's name as text and a secret out", () => {
  const name = '<img src=x> @everyone [a](http://b) ::error::';
  const summary = project({ 'summary.md': '' });
  const files = {
    ...green.files,
    '.gitignore': '.env\n',
    'test/odd.test.js': NODE.head + NODE.test(name, 'assert.ok(math)'),
  };
  const place = repository(files).change({ '.env': 'API_TOKEN=dummy-9c41d7e2b8\n', 'test/odd.test.js': null });
  const { status, stdout } = place.run('prove --github', { GITHUB_STEP_SUMMARY: summary.path('summary.md') });
  expect([status, stdout.trim().split('\n').at(-1)]).toEqual([
    3,
    `::warning file=test/odd.test.js,line=5,title=test removed::"${name}" no longer runs.`,
  ]);
  expect(summary.read('summary.md')).toContain(
    '"\\<img src=x> @\u2060everyone \\[a\\](http\\://b) ::error::" no longer runs',
  );
  expect(place.run('prove --markdown').stdout).toBe(summary.read('summary.md'));
  place.write('test/odd.test.js', NODE.head + NODE.test(name, "assert.fail('dummy-9c41d7e2b8')"));
  const failed = place.run('prove --json');
  expect([failed.status, JSON.parse(failed.stdout).findings[0].output]).toEqual([
    1,
    expect.stringContaining('[masked]'),
  ]);
});

test.runIf(HAS_SANDBOX)(
  'the tests see neither an ignored file, nor the home, nor a file that a deny rule hides',
  async () => {
    const home = project({ secret: 'dummy' });
    const checks = ['.env', home.path('secret'), 'keys/key.pem'].map(
      (path) =>
        `assert.throws(() => assert.equal(require('fs').readFileSync(${JSON.stringify(path)}, 'utf8'), 'dummy'))`,
    );
    const files = {
      ...NODE.files,
      '.gitignore': '.env\n',
      'keys/key.pem': 'dummy',
      '.claude/settings.json': '{"permissions":{"deny":["Read(./keys/**)"]}}',
    };
    const place = repository(files, { HOME: home.root }).change({
      ...FIX,
      '.env': 'dummy',
      'test/looks.test.js': NODE.head + NODE.test('looks', ...checks),
    });
    expect(await place.prove()).toMatchObject({ verdict: 'proved', tests: { passed: 4 } });
  },
);

test.runIf(HAS_SANDBOX)("an ordinary user's tests may leave folders that nobody can open", async () => {
  const locks =
    "const fs = require('fs');\nfs.mkdirSync('made/inner', { recursive: true });\nfs.chmodSync('made', 0);\nfs.chmodSync('src', 0o555);\n";
  const files = {
    ...NODE.files,
    'package.json': NODE.manifest({ scripts: { test: 'node --test test/*.js' } }),
    'test/locks.test.js': locks,
  };
  const { cli } = await agentAt(
    { phases: [{ id: 'only' }] },
    { user: 'an ordinary user', files, prepare: (place) => place.write(NODE.code, FIX[NODE.code]) },
  );
  expect(cli('prove --no-mutants')).toMatchObject({
    status: 0,
    all: expect.stringContaining('Fail without the change  "adds"'),
  });
});
