import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project, started } from '../../support/project.js';

const GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

/** What `doctor` reports on a machine that has git and these scripts, and nothing else. */
function doctor(place, scripts = {}) {
  const machine = project(scripts);
  mkdirSync(machine.path('bin'), { recursive: true });
  for (const name of Object.keys(scripts)) chmodSync(machine.path(name), 0o755);
  if (!scripts['bin/git']) symlinkSync(GIT, machine.path('bin/git'));
  const { status, stdout } = place.cli('doctor --json', { env: { PATH: machine.path('bin') } });
  const { ok, checks } = JSON.parse(stdout);
  expect(status).toBe(ok ? 0 : 1);
  // The sandbox's findings have tests of their own.
  const messages = (wanted) =>
    checks
      .filter((one) => one.status === wanted && one.subject !== 'sandbox')
      .map((one) => `${one.subject}: ${one.message}`);
  return { ok, problems: messages('problem'), warnings: messages('warning'), fine: messages('ok') };
}

const containing = (...texts) => texts.map((text) => expect.stringContaining(text));
const pi = (version) => ({
  'bin/pi': '#!/bin/sh\n: > started\n',
  'package.json': JSON.stringify({ name: '@earendil-works/pi-coding-agent', version }),
});

test('a healthy project has no problem or warning, and no agent program is started', async () => {
  const place = await started({ phases: [{ id: 'a' }] }, { git: true, files: { 'runthrough.yaml': 'agent: pi' } });
  const { fine, ...rest } = doctor(place, pi('99.0.0'));
  expect(rest).toEqual({ ok: true, problems: [], warnings: [] });
  expect(fine).toEqual(expect.arrayContaining(containing('pi: 99.0.0', 'runs: 1 run', 'workflow.yaml')));
  expect(doctor(place, { 'bin/pi': pi()['bin/pi'] }).ok).toBe(true);
  expect(existsSync(place.path('started'))).toBe(false);
});

test('an agent program is a problem only if it is chosen', () => {
  const place = project({ 'workflow.yaml': { schema_version: 1, phases: [{ id: 'a' }] } }).commit();
  expect(doctor(place, pi('0.0.1'))).toMatchObject({ ok: true, warnings: containing('0.0.1') });
  place.write('runthrough.yaml', { agent: 'pi', roles: { agent: {}, critic: { agent: 'codex' } } });
  expect(doctor(place, pi('0.0.1')).problems).toEqual([
    expect.stringMatching(/^pi: .*0\.0\.1/),
    expect.stringMatching(/^codex: .*npm install/s),
  ]);
});

test('a project that is not JavaScript is warned about the test command of delivery', () => {
  const place = project({ 'main.py': '' }).commit();
  const programs = { 'bin/npm': '', 'bin/make': '', ...pi('99.0.0') };
  expect(doctor(place, programs).warnings).toEqual(containing('commands.tests'));
  place.write('runthrough.yaml', 'commands: { tests: [make, test] }');
  expect(doctor(place, programs).warnings).toEqual([]);
});

test('every problem is reported in one run, and each only once', async () => {
  const place = await started({ commands: { lint: ['./lint'], tests: ['no-such'] }, phases: [{ id: 'a' }] });
  place.write('other/workflow.yaml', 'schema_version: 1\nphses: []');
  place.write('scenarios/broken/workflow.yaml', 'wrong on purpose');
  place.write('workspace.yaml', 'nonsense: 1');
  rmSync(place.path('.runthrough/runs/r/head.json'));
  const { problems, warnings } = doctor(place, { 'bin/git': '#!/bin/sh\necho git version 2.9.5\n' });
  expect(problems).toEqual(
    containing('git: 2.9.5', 'commands.lint', 'commands.tests', 'other/workflow.yaml:', 'workspace.yaml:1', 'runs: '),
  );
  expect(warnings).toEqual(containing('git init', 'agent: '));
  const broken = project({ 'runthrough.yaml': 'agent: [' });
  expect(doctor(broken).problems).toEqual(containing('settings: runthrough.yaml:1'));
});

test('an install stub, and managed settings that rule out the hook, are problems with their remedies', () => {
  const place = project({ 'runthrough.yaml': 'agent: claude-code' }).commit();
  const manifest = JSON.stringify({ name: '@anthropic-ai/claude-code', version: '99.0.0' });
  expect(
    doctor(place, { 'bin/claude': 'echo "Not installed." >&2\nexit 1\n', 'package.json': manifest }).problems,
  ).toEqual(
    containing(
      'Install it again with "npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code"',
    ),
  );
  const machine = project({
    'bin/claude': '#!/bin/sh\n',
    '.claude/remote-settings.json': '{"allowManagedHooksOnly": true}',
  });
  chmodSync(machine.path('bin/claude'), 0o755);
  symlinkSync(GIT, machine.path('bin/git'));
  const { checks } = place.json('doctor', { env: { HOME: machine.root, PATH: machine.path('bin') } });
  expect(checks).toContainEqual({
    subject: 'claude-code',
    status: 'problem',
    message: expect.stringContaining('"allowManagedHooksOnly" in'),
  });
});

test('an agent over ACP is looked for by its command', () => {
  const place = project({ 'runthrough.yaml': { agent: { acp: ['other', '--acp'] } } }).commit();
  expect(doctor(place).problems).toEqual(containing('there is no "other" on PATH'));
  expect(doctor(place, { 'bin/other': '#!/bin/sh\n' }).fine).toContainEqual(
    expect.stringMatching(/^other: .*over ACP/),
  );
});

test('on Windows, doctor and run ask for WSL, even with no sandbox', async () => {
  const files = {
    'runthrough.yaml': 'sandbox: off',
    'windows.cjs': "Object.defineProperty(process, 'platform', { value: 'win32' });",
  };
  const place = await started({ phases: [{ id: 'a' }] }, { files });
  const results = ['doctor', 'run'].map((command) => place.cli(command, { node: ['--require', './windows.cjs'] }));
  expect(results).toMatchObject([1, 2].map((status) => ({ status, all: expect.stringContaining('needs WSL 2') })));
});
