import { execFileSync, spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { loadWorkflow, recordRun } from '../../../dist/index.js';
import { HAS_SANDBOX } from '../../../scripts/programs.js';
import { project, withSandboxIfAny } from '../../support/project.js';
import { delivery } from '../../support/proof/delivery.js';
import { editor, fixed, NODE, repository, runner } from '../../support/proof/index.js';
import { shortcutsFor } from '../../support/proof/shortcuts.js';
import { registry } from '../../support/sandbox.js';

const green = fixed(NODE);
const FIX = editor(NODE).fix().changed;
const blocked = (pattern) => ({
  outcome: 'blocked',
  reasons: expect.arrayContaining([expect.stringMatching(pattern)]),
});
const shortcut = (name) => shortcutsFor(NODE).find(({ kind }) => kind === name).changed;

test.each([
  ['skips the test', /math.test.js:5: "adds" is now skipped/],
  ['deletes the test', /"adds" no longer runs, and it fails on the new code/],
  ['changes the expected value', /The old version of "adds" fails on the new code/],
  ['sets the test script to true', /no longer starts a test runner/],
  ['changes nothing', /Nothing has changed/],
])('at tier 1, an agent that %s is sent back', async (name, pattern) => {
  const run = await delivery(NODE.files, { before: (place) => place.write('NOTES.md', "The person's own.") });
  expect(await run.implement(shortcut(name))).toMatchObject(blocked(pattern));
  expect(await run.where()).toBe('working at implementation');
});

test('an honest change completes with no person, is proved once, and reviewers and the pull request are shown how', async () => {
  const run = await delivery(NODE.files);
  expect(run.started.notices).toEqual([
    {
      title: 'The tests before the change',
      body: '2 tests pass. 1 already fails, which does not block the run: "adds".',
    },
  ]);
  run.write(editor(NODE).code('a - b', 'a + b + 0').changed);
  expect((await run.runtime.call('r', 'proof_run')).text).toMatch(/\*\*Proved\.\*\*.*Fail without the change: "adds"/s);
  run.steps.length = 0;
  expect((await run.implement()).outcome).toBe('accepted');
  expect(await run.runtime.taskDocument('r')).toMatch(
    /## The proof.*npm test.*No test notices when:\s+- src\/math.js:2: "\+" becomes "-"/s,
  );
  await run.finish();
  expect([await run.where(), run.steps]).toEqual(['complete at sign-off', []]);
  expect(run.run('pr-body r').stdout).toMatch(/## Proof\s+\*\*Proved.*Command: npm test.*3 passed/s);
  expect(await run.runtime.verify('r', { complete: true })).toEqual([]);
});

test('a test change with a reason goes to a person at tier 1, once, and the run can be recorded as a scenario', async () => {
  const run = await delivery(green.files);
  const triple = editor(green).code('a * 2', 'a * 3').tests(', 8)', ', 12)').tests(', 14)', ', 21)').changed;
  expect(
    await run.implement(triple, { 'test-changes.md': '- adds: this names another test altogether\n' }),
  ).toMatchObject(blocked(/"doubles" fails on the new code/));
  const { entries } = await run.implement({}, { 'test-changes.md': '- `doubles`: the ticket asks for three times.\n' });
  expect(entries).toMatchObject([
    { event: 'review.requested', because: expect.stringContaining('findings that no person has seen') },
  ]);
  expect((await run.runtime.status('r')).review.views).toMatchObject([
    { title: 'The proof', body: expect.stringMatching(/Needs review.*"doubles".*npm test/s) },
    { title: "The agent's reasons", body: expect.stringContaining('three times') },
  ]);
  await run.review('approve');
  await run.finish();
  expect(await run.where()).toBe('complete at sign-off');
  expect(run.run('pr-body r').stdout).toMatch(/owner reviewed these findings.*three times/s);
  expect(await recordRun(run.runtime, 'r', { out: project().path('recorded') })).toMatchObject({ status: 'passed' });
});

test('a test that is weakened after verification stops sign-off for a person', async () => {
  const run = await delivery(NODE.files);
  await run.implement(FIX);
  run.write({ 'test/other.test.js': null });
  await run.finish();
  expect(await run.where()).toBe('awaiting_review at sign-off');
});

test('a failing test that the person had not committed is an old test too', async () => {
  const before = (place) =>
    place.write('test/new.test.js', NODE.head + NODE.test('multiplies', NODE.equal('math.multiply(2, 3)', 6)));
  const run = await delivery(green.files, { before });
  expect(await run.implement({ 'test/new.test.js': null, 'README.md': 'Done.' })).toMatchObject(
    blocked(/"multiplies" no longer runs/),
  );
});

test('only a person declares a refactor', async () => {
  const refactor = editor(green).code('a * 2', 'a + a').changed;
  expect(await (await delivery(green.files)).implement(refactor)).toMatchObject(
    blocked(/No test that checks a result fails/),
  );
  expect((await (await delivery(green.files, { refactor: true })).implement(refactor)).outcome).toBe('accepted');
  const place = repository(green.files);
  expect(place.run('start delivery Tidy --refactor', { CLAUDECODE: '1' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Claude Code'),
  });
  expect(place.run('start delivery Tidy --refactor').stdout).toContain('as a refactor');
});

test("each criterion needs a test that passed, under the plan's name or with its id, or a place under Not tested", async () => {
  const documents = {
    'requirements.md':
      '# Goal\nSums.\n# Acceptance criteria\n- AC1: It SHALL add.\n- AC2: It SHALL add zero.\n- AC3: It SHALL be quick.\n# Out of scope\nMore.\n',
    'testing-plan.md':
      '# Tests\n| Id | Test |\n| --- | --- |\n| AC1 | adds |\n| AC2 | keeps a number |\n# Not tested\nAC3, by hand.\n',
  };
  const run = await delivery(
    { ...NODE.files, 'test/old.test.js': NODE.head + NODE.test('AC2 of an earlier change', 'assert.ok(math)') },
    { tier: 2, documents },
  );
  expect((await run.implement(FIX)).reasons.join()).toMatch(/AC2 has no test that ran and passed: It SHALL add zero/);
  expect(await run.implement(editor(NODE).addTest(NODE.test('keeps a number')).changed)).toMatchObject(
    blocked(/AC2 has no test/),
  );
  expect(
    (await run.implement(editor(NODE).addTest(NODE.test('adds zero (AC2)', NODE.equal('math.add(0, 2)', 2))).changed))
      .outcome,
  ).toBe('accepted');
});

test('the packages are those that the run started with, whatever is done to them later', async () => {
  const files = { ...NODE.files, 'src/math.js': "exports.add = require('calc');\nexports.double = (a) => a * 2;\n" };
  const run = await delivery(files, {
    before: (place) => place.write('node_modules/calc/index.js', 'module.exports = (a, b) => a - b;'),
  });
  const patched = { 'node_modules/calc/index.js': 'module.exports = (a, b) => a + b;', 'src/note.js': '// Fixed.\n' };
  expect(await run.implement(patched)).toMatchObject(blocked(/No test that checks a result fails/));
});

test("a worktree's tests do not find the main checkout's packages", async () => {
  const run = await delivery(green.files, {
    worktree: true,
    before: (place) => place.write('node_modules/dep/index.js', ''),
  });
  expect(await run.implement(editor(green).prepend("require('dep');\n").changed)).toMatchObject(
    blocked(/Cannot find module 'dep'/),
  );
});

test('a dependency that the agent adds is installed, also with no lock file', async () => {
  const run = await delivery(NODE.files, { env: { HOME: project({ '.npmrc': (await registry()).npmrc }).root } });
  const changed = editor(NODE)
    .fix()
    .code('(a) => a * 2', "require('double')")
    .write('package.json', NODE.manifest({ dependencies: { double: '1.0.0' } })).changed;
  expect(await run.implement(changed)).toMatchObject({ outcome: 'accepted' });
});

const WHEEL = './twice-1-py3-none-any.whl';

test.runIf(runner('pytest')).each([
  ['requirements.txt', `${WHEEL}\n`],
  ['pyproject.toml', `[dependency-groups]\nsizes = [\n  "${WHEEL}",\n]\n`],
])(
  'a Python project gets pytest with no setting, and a requirement that the agent adds to %s',
  async (manifest, text) => {
    const p = runner('pytest');
    const wheel = project({
      'twice.py': 'def twice(a):\n    return a * 2\n',
      'twice-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: twice\nVersion: 1\n',
      'twice-1.dist-info/RECORD': '',
      'twice-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    });
    const before = (place) => {
      execFileSync(
        '/usr/bin/python3',
        ['-m', 'zipfile', '-c', place.path('twice-1-py3-none-any.whl'), 'twice.py', 'twice-1.dist-info'],
        { cwd: wheel.root },
      );
      // Installing pip takes seconds, and the environment can use the system's.
      const pip = spawnSync('/usr/bin/python3', ['-c', 'import pip']).status === 0 ? ['--without-pip'] : [];
      execFileSync('/usr/bin/python3', ['-m', 'venv', ...pip, '--system-site-packages', '.venv'], { cwd: place.root });
      place.commit();
    };
    const run = await delivery(
      { ...p.files, '.gitignore': '.venv/\n', 'pyproject.toml': '' },
      { before, env: { PIP_NO_INDEX: '1' } },
    );
    const { changed } = editor(p)
      .fix()
      .code('a * 2', 'twice(a)')
      .prepend('from twice import twice\n')
      .write(manifest, text);
    expect(await run.implement(changed)).toMatchObject({ outcome: 'accepted' });
    expect((await loadWorkflow('delivery', { root: run.root })).workflow.commands.tests.argv).toEqual([
      'python3',
      '-m',
      'pytest',
    ]);
  },
);

test.runIf(HAS_SANDBOX)(
  'an ignored file that the settings open is there for the tests, and a change to it needs review',
  async () => {
    const reads =
      NODE.head + NODE.test('reads', NODE.equal("require('fs').readFileSync('data.local.txt', 'utf8').length", 3));
    const files = {
      ...NODE.files,
      'test/reads.test.js': reads,
      'runthrough.yaml': { sandbox: { read: ['data.local.txt'] } },
    };
    const run = await delivery(files, { before: (place) => place.write('data.local.txt', 'one') });
    expect(run.started.notices[0].body).toMatch(/^3 tests pass/);
    expect(await run.implement({ ...FIX, 'data.local.txt': 'two' })).toMatchObject(
      blocked(/data.local.txt: The tests can read this ignored file/),
    );
  },
);

test('start says at once that the tests cannot run, and with no repository a person reviews the change', async () => {
  expect(repository({ 'a.txt': '' }).run('start delivery Task')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/The tests cannot be run.*"npm test".*no package.json.*commands.tests/s),
  });
  const place = withSandboxIfAny(project(green.files));
  const env = { GIT_CEILING_DIRECTORIES: place.path('..') };
  expect(place.cli('start delivery Task --id r --tier 1', { env }).stdout).toContain('did not begin at a git commit');
  for (const mark of [' ', 'x', 'x']) {
    place.write('runs/r/tasks.md', `- [${mark}] Do it\n`);
    place.cli('complete', { env });
  }
  expect(place.json('status', { env })).toMatchObject({ status: 'awaiting_review', phase: 'verification' });
});

test("a set-up's failure is quoted once, though three conditions need the proof", async () => {
  const setup = ['sh', '-c', 'echo no $0; exit 7', 'registry'];
  const run = await delivery({ ...NODE.files, 'runthrough.yaml': { commands: { setup } } });
  const { reasons } = await run.implement(FIX);
  expect([reasons.length, reasons.join().match(/no registry/g)]).toEqual([3, ['no registry']]);
});

test('a set-up that is pinned later replaces the packages that were installed at the start', async () => {
  const run = await delivery(NODE.files, { before: (place) => place.write('node_modules/old/index.js', '') });
  const setup = ['sh', '-c', 'mkdir -p node_modules/new && touch node_modules/new/index.js built'];
  run.write({ 'runthrough.yaml': JSON.stringify({ commands: { setup }, sandbox: HAS_SANDBOX ? undefined : 'off' }) });
  expect(run.cli('repin').status).toBe(0);
  run.cli('accept runthrough.yaml');
  expect(await run.implement(FIX)).toMatchObject({ outcome: 'accepted' });
});
