import { chmodSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { agentEnvironment } from '../../../src/agents/environment.ts';
import { agentResolver } from '../../../src/agents/resolve-agent.ts';
import { openGateway } from '../../../src/agents/transport/gateway.ts';
import { maskerFor } from '../../../src/base/text/secrets.ts';
import { projectAgentSettings } from '../../../src/workflow/load/project-file.ts';
import { example } from '../../support/manual.js';
import { project, started } from '../../support/project.js';

/** A file that only says a version. No agent program is started here. */
function sayingVersion(place, name, said) {
  place.write(name, `#!/bin/sh\necho '${said}'`);
  chmodSync(place.path(name), 0o755);
}

test('run needs no agent for phases without one, and its exit code says how it ended', async () => {
  const gate = { role: 'none', prerequisites: [{ command_succeeds: 'check' }] };
  const phases = [
    { id: 'a', ...gate },
    { id: 'b', ...gate, advance: 'auto', on_blocked: { reopen: 'b', attempts: 2 } },
  ];
  const run = await started(
    { commands: { check: ['node', 'check.js'] }, phases },
    { files: { 'check.js': 'process.exit(1)' } },
  );
  expect(run.cli('run')).toMatchObject({ status: 1, stderr: expect.stringContaining('no agent works there') });
  run.write('check.js', '');
  expect(run.cli('run')).toMatchObject({ status: 3, stdout: expect.stringContaining('runthrough approve r') });
  await run.review('approve');
  run.write('check.js', 'process.exit(1)');
  expect(run.json('run')).toMatchObject({ status: 'halted', stopped: { reason: 'halted' } });
  expect(run.cli('run').status).toBe(1);
  await run.review('reopen', { phase: 'b' });
  run.write('check.js', '');
  const waiting = run.spawn('run --wait');
  await vi.waitFor(() => expect(waiting.soFar()).toContain('Waiting for that'), 20_000);
  await run.review('approve');
  expect((await waiting).status).toBe(0);
});

test("a widget's exit, from another process, ends a wait", async () => {
  const run = await started({ phases: [{ id: 'a' }] });
  await run.runtime.call('r', 'reviewer_select', { title: 'Which?', options: [{ id: 'a', label: 'A' }] });
  const waiting = run.spawn('run --wait');
  await vi.waitFor(() => expect(waiting.soFar()).toContain('Waiting for that'), 20_000);
  run.cli('answer --control exit');
  expect((await waiting).status).toBe(3);
  expect((await run.status()).widget.title).toBe('Which?');
});

test.each([
  ['2.0.9 (Claude Code)', 'is too old: 2.1.358 is needed. Update it with "npm install'],
  ['Hello', 'does not seem to be Claude Code'],
])('a program that says %j is refused with the remedy', async (said, message) => {
  const run = await started({ phases: [{ id: 'a' }] });
  sayingVersion(run, 'claude', said);
  expect(run.cli('run --agent claude-code --agent-path claude')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test("a later role's missing program is found before any work begins", async () => {
  const files = {
    'runthrough.yaml': { agent: 'codex', agent_path: 'codex', roles: { critic: { agent: 'pi', agent_path: 'pi' } } },
  };
  const run = await started({ phases: [{ id: 'a' }, { id: 'b', role: 'critic' }] }, { files });
  sayingVersion(run, 'codex', '9.0.0');
  expect(run.cli('run')).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('Pi was not found') });
});

test("a role's choice comes before the flags, and a model goes only with its own program", async () => {
  const roles = { critic: { agent: 'pi' }, cheap: { model: 'small' }, agent: { model: 'usual' } };
  const place = project({ 'runthrough.yaml': { agent: 'codex', model: 'large', roles } });
  const bin = project();
  for (const name of ['codex', 'pi', 'claude']) sayingVersion(bin, name, '10.0.0');
  const chosen = async (flags) => {
    const staff = agentResolver(place.root, projectAgentSettings(place.root), flags, { PATH: bin.root });
    return (await Promise.all(['agent', 'critic', 'cheap', 'other'].map(staff))).map(
      ({ name, model }) => `${name} ${model}`,
    );
  };
  expect(await chosen({})).toEqual(['codex usual', 'pi undefined', 'codex small', 'codex large']);
  expect(await chosen({ model: 'mine' })).toEqual(['codex mine', 'pi undefined', 'codex small', 'codex mine']);
  expect((await chosen({ agent: 'claude-code' })).slice(1)).toEqual([
    'pi undefined',
    'claude-code small',
    'claude-code undefined',
  ]);
});

test("the manual's settings give the reviewer a Codex on its own model", async () => {
  const text = example('docs/guides/running.md', 'model: sonnet');
  const place = project({ 'runthrough.yaml': text });
  const bin = project();
  for (const name of ['codex', 'claude']) sayingVersion(bin, name, '10.0.0');
  const staff = agentResolver(place.root, projectAgentSettings(place.root), {}, { PATH: bin.root });
  expect(await Promise.all(['agent', 'reviewer'].map(staff))).toMatchObject([
    { name: 'claude-code', model: 'sonnet' },
    { name: 'codex', model: undefined },
  ]);
});

test('a program in the project is not found on PATH, since an agent could have put it there', async () => {
  const place = project({ 'runthrough.yaml': 'agent: codex' });
  sayingVersion(place, 'codex', '10.0.0');
  const staff = agentResolver(place.root, projectAgentSettings(place.root), {}, { PATH: place.root });
  await expect(staff('agent')).rejects.toThrow('Codex was not found');
});

test("the agent's environment keeps a model's login, and no other secret", () => {
  const kept = {
    PATH: '/bin',
    PWD: '/x',
    ANTHROPIC_AUTH_TOKEN: 'a',
    OPENAI_API_KEY: 'b',
    MY_KEY: 'c',
    NEEDED_TOKEN: 'd',
    RUNTHROUGH_INSIDE: '/x',
  };
  const gone = {
    GITHUB_TOKEN: 'a',
    GH_TOKEN: 'b',
    PGPASSWORD: 'c',
    DATABASE_URL: 'postgres://me:secret@db/x',
    RUNTHROUGH_API_KEY: 'd',
  };
  expect(agentEnvironment({ ...kept, ...gone }, ['NEEDED_TOKEN'])).toEqual(kept);
});

test('secrets are masked by value and by shape, at any depth, and other text is left alone', () => {
  const mask = maskerFor({ SOME_TOKEN: 'a "quoted" $& value', SHORT_KEY: 'key', HOME: '/home/somebody' });
  const shapes = [
    `sk-${'a'.repeat(20)}`,
    `ghp_${'b'.repeat(30)}`,
    `AKIA${'C'.repeat(16)}`,
    ['-----BEGIN', 'PRIVATE KEY-----\nabc\n-----END', 'PRIVATE KEY-----'].join(' '),
  ];
  expect(mask({ deep: [['a "quoted" $& value', ...shapes]] })).toEqual({ deep: [Array(5).fill('[masked]')] });
  expect(mask(`amqp://me:hunter2@host Bearer ${'x'.repeat(20)} DB_PASSWORD=12345678`)).toBe(
    'amqp://me:[masked]@host Bearer [masked] DB_PASSWORD=[masked]',
  );
  const plain = 'The key is in /home/somebody, at https://example.com:8080/a@b, for a task-of-some-length-here.';
  expect(mask(plain)).toBe(plain);
});

test('the gateway answers nobody without its token', async () => {
  const gateway = await openGateway();
  const answer = vi.fn(() => 'yes');
  const url = gateway.route('/hook', answer);
  const post = async (headers) => (await fetch(url, { method: 'POST', headers, body: '{}' })).status;
  expect([await post({}), await post({ Authorization: 'Bearer guess' }), answer.mock.calls.length]).toEqual([
    401, 401, 0,
  ]);
  expect(await post(gateway.headers)).toBe(200);
  await gateway.close();
});

test('a live test with no model is skipped, and says what is missing', () => {
  const place = project({ 'runthrough.yaml': '' });
  place.cli('init');
  expect(place.cli('test --live')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('0 passed, 0 failed, 2 skipped'),
  });
  const { scenarios } = place.json('test --live --agent pi --agent-path nowhere');
  expect(scenarios[0]).toMatchObject({ status: 'skipped', message: expect.stringContaining('Pi was not found') });
  expect(place.cli('test --agent pi --agent-path nowhere')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Pi was not found'),
  });
});

test.each([
  ['limit: { cost: 1 }', /runthrough.yaml:1.*Did you mean "limits"/s],
  ['roles: { agnet: { model: m } }', /Did you mean "agent"/],
  ['limits: { cost: -1 }', /limits.cost.*above 0/s],
  ['roles: { critic: { agent: claude } }', /roles.critic.agent.*claude-code/s],
])('%s in runthrough.yaml stops run, also after the start', async (text, message) => {
  const run = await started({ phases: [{ id: 'a' }] });
  run.write('runthrough.yaml', text);
  expect(run.cli('run')).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});
