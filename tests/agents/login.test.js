import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DUMMY_KEY } from '../../src/agents/adapter.ts';
import { DONE, dialect, supervised } from '../support/agents.js';

const WORK = { phases: [{ id: 'work', shell: true, advance: 'auto' }] };
const withShell = (agent) => supervised(agent, WORK, [dialect(agent).shell('env'), dialect(agent).complete, DONE]);

test.each([
  [[], 'your Claude Max subscription'],
  [[DUMMY_KEY.slice(-20)], 'the API key from ANTHROPIC_API_KEY'],
])('with a subscription and a key, of which %j are approved, Claude Code uses %s', async (approved, login) => {
  const run = await withShell('claude-code');
  const tokens = { accessToken: 'dummy', refreshToken: 'dummy', expiresAt: 4e12, scopes: ['user:inference'] };
  run.home.write(
    '.claude/.credentials.json',
    JSON.stringify({ claudeAiOauth: { ...tokens, subscriptionType: 'max' } }),
  );
  run.home.write(
    '.claude.json',
    JSON.stringify({ oauthAccount: { emailAddress: 'a@localhost' }, customApiKeyResponses: { approved } }),
  );
  const { status, all } = await run.run();
  expect([status, all]).toEqual([0, expect.stringContaining(`It uses claude-sonnet-4-5, with ${login}.`)]);
});

test("Claude Code's apiKeyHelper gets the secret variable that it names, and commands do not", async () => {
  const run = await withShell('claude-code');
  run.home.write('key.sh', '#!/bin/sh\ntest -n "$VAULT_TOKEN" && touch "$HOME/helped" && echo "$VAULT_TOKEN"\n');
  chmodSync(run.home.path('key.sh'), 0o755);
  run.home.write('.claude/settings.json', JSON.stringify({ apiKeyHelper: '~/key.sh' }));
  const { status, all } = await run.run([], { ANTHROPIC_API_KEY: '', VAULT_TOKEN: 'dummy-of-the-vault' });
  expect([status, all, run.home.read('helped')]).toEqual([
    0,
    expect.stringContaining('the API key from apiKeyHelper'),
    '',
  ]);
  expect(run.told(1)).not.toContain('VAULT_TOKEN');
});

test("Codex gets the variable that its provider's env_key names, and commands do not", async () => {
  const run = await withShell('codex');
  run.home.write(
    '.codex/config.toml',
    run.home.read('.codex/config.toml').replace('SCRIPTED_API_KEY', 'GATEWAY_TOKEN'),
  );
  const { status, all } = await run.run([], { GATEWAY_TOKEN: 'dummy-of-the-gateway' });
  expect([status, all]).toEqual([0, expect.stringContaining('It uses scripted, with the API key from GATEWAY_TOKEN.')]);
  expect(run.told(1)).not.toContain('GATEWAY_TOKEN');
});

test.each(['claude-code', 'pi', 'codex'])('a status says why %s stopped, until it goes on', async (agent) => {
  const run = await supervised(agent, WORK, [{ fault: 429 }]);
  const { status, all } = await run.run();
  expect([status, all]).toEqual([1, expect.stringMatching(/It uses \S+, with \w+/)]);
  expect(run.json('status').stopped).toEqual({ reason: 'failed', message: expect.stringContaining('429') });
  expect(run.cli('status').stdout).toMatch(/work +stopped.*The agent stopped/s);
  run.model.add(dialect(agent).tool('ask', { question: 'Which?' }), DONE);
  await run.run();
  await run.review('reply', { text: 'That.' });
  expect((await run.status()).stopped).toBeUndefined();
});
