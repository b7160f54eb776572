import { expect, test, vi } from 'vitest';
import { agentEnvironment } from '../../../src/agents/environment.ts';
import { agentResolver } from '../../../src/agents/resolve-agent.ts';
import { openGateway } from '../../../src/agents/transport/gateway.ts';
import { maskerFor } from '../../../src/base/text/secrets.ts';
import { projectAgentSettings } from '../../../src/workflow/load/project-file.ts';
import { fakeProgram } from '../../support/fake-program.js';
import { example } from '../../support/manual.js';
import { project } from '../../support/project.js';

test("a role's choice comes before the flags, and a model goes only with its own program", async () => {
  const roles = { critic: { agent: 'pi' }, cheap: { model: 'small' }, agent: { model: 'usual' } };
  const place = project({ 'runthrough.yaml': { agent: 'codex', model: 'large', roles } });
  const bin = project();
  for (const name of ['codex', 'pi', 'claude']) fakeProgram(bin, name, '10.0.0');
  const chosen = async (flags) => {
    const resolveAgent = agentResolver(place.root, projectAgentSettings(place.root), flags, { PATH: bin.root });
    return (await Promise.all(['agent', 'critic', 'cheap', 'other'].map(resolveAgent))).map(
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
  for (const name of ['codex', 'claude']) fakeProgram(bin, name, '10.0.0');
  const resolveAgent = agentResolver(place.root, projectAgentSettings(place.root), {}, { PATH: bin.root });
  expect(await Promise.all(['agent', 'reviewer'].map(resolveAgent))).toMatchObject([
    { name: 'claude-code', model: 'sonnet' },
    { name: 'codex', model: undefined },
  ]);
});

test('a program in the project is not found on PATH, since an agent could have put it there', async () => {
  const place = project({ 'runthrough.yaml': 'agent: codex' });
  fakeProgram(place, 'codex', '10.0.0');
  const resolveAgent = agentResolver(place.root, projectAgentSettings(place.root), {}, { PATH: place.root });
  await expect(resolveAgent('agent')).rejects.toMatchObject({
    code: 'agent',
    kind: 'setup',
    message: expect.stringMatching(/"codex".*PATH/),
  });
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

test('the gateway refuses a request without its token', async () => {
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
