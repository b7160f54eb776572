import { expect, test, vi } from 'vitest';
import { fakeProgram } from '../../support/fake-program.js';
import { project, started } from '../../support/project.js';

const PI_IS_MISSING = expect.stringContaining('npm install --global @earendil-works/pi-coding-agent');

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
  expect(run.cli('run')).toMatchObject({ status: 1, stderr: expect.stringMatching(/Stopped.*\ba\b/) });
  expect(run.json('run')).toMatchObject({ phase: 'a', stopped: { reason: 'blocked' } });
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
  ['2.0.9 (Claude Code)', /2\.0\.9.*2\.1\.261.*npm install --global --allow-scripts=\S+ @anthropic-ai\/claude-code/s],
  ['Hello', /Claude Code.*"Hello"/],
])('a program that prints %j is refused with the remedy', async (output, message) => {
  const run = await started({ phases: [{ id: 'a' }] });
  fakeProgram(run, 'claude', output);
  expect(run.cli('run --agent claude-code --agent-path claude')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});

test("a later role's missing program is found before any work begins", async () => {
  const files = {
    'runthrough.yaml': { agent: 'codex', agent_path: 'codex', roles: { critic: { agent: 'pi', agent_path: 'pi' } } },
  };
  const run = await started({ phases: [{ id: 'a' }, { id: 'b', role: 'critic' }] }, { files });
  fakeProgram(run, 'codex', '9.0.0');
  expect(run.cli('run')).toMatchObject({ status: 2, stdout: '', stderr: PI_IS_MISSING });
});

test('a live test with no model is skipped, and says what is missing', () => {
  const place = project({ 'runthrough.yaml': '' });
  place.cli('init');
  expect(place.cli('test --live')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('0 passed, 0 failed, 2 skipped'),
  });
  const { scenarios } = place.json('test --live --agent pi --agent-path nowhere');
  expect(scenarios[0]).toMatchObject({ status: 'skipped', message: PI_IS_MISSING });
  expect(place.cli('test --agent pi --agent-path nowhere')).toMatchObject({
    status: 2,
    stderr: PI_IS_MISSING,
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
