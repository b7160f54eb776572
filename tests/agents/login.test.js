import { chmodSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DUMMY_KEY } from '../../src/agents/adapter.ts';
import { AGENTS, DONE, dialect, supervised, until } from '../support/agents.js';

const WORK = { phases: [{ id: 'work', shell: true, advance: 'auto' }] };
const withShell = (agent) => supervised(agent, WORK, [dialect(agent).shell('env'), dialect(agent).complete, DONE]);

function subscribe(home, approved = []) {
  const tokens = { accessToken: 'dummy', refreshToken: 'dummy', expiresAt: 4e12, scopes: ['user:inference'] };
  home.write('.claude/.credentials.json', JSON.stringify({ claudeAiOauth: { ...tokens, subscriptionType: 'max' } }));
  home.write(
    '.claude.json',
    JSON.stringify({ oauthAccount: { emailAddress: 'a@localhost' }, customApiKeyResponses: { approved } }),
  );
}

test.each([
  [[], 'your Claude Max subscription'],
  [[DUMMY_KEY.slice(-20)], 'the API key from ANTHROPIC_API_KEY'],
])('with a subscription and a key, of which %j are approved, Claude Code uses %s', async (approved, login) => {
  const run = await withShell('claude-code');
  subscribe(run.home, approved);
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

test('a helper in the local settings runs from the checkout, where no agent can read or change it', async () => {
  const { shell, write, complete } = dialect('claude-code');
  const script = [
    shell('cat .claude/key.sh; echo changed > .claude/key.sh; env'),
    write('.claude/key.sh', 'x'),
    complete,
    DONE,
  ];
  const helper =
    '#!/bin/sh\n# The text of the helper.\ntest "$VAULT_ADDR" = there && touch "$HOME/helped" && echo "$VAULT_TOKEN"\n';
  const local = {
    apiKeyHelper: './.claude/key.sh',
    model: 'claude-opus-4-5',
    env: { VAULT_ADDR: 'there', PATH: '/nowhere' },
  };
  const files = {
    '.gitignore': '.claude/\n',
    '.claude/key.sh': helper,
    '.claude/settings.local.json': JSON.stringify(local),
  };
  const run = await supervised('claude-code', { phases: [{ ...WORK.phases[0], writes: ['.claude/**'] }] }, script, {
    files,
  });
  chmodSync(run.path('.claude/key.sh'), 0o755);
  run.flags.length = 4;
  const { status, all } = await run.run([], { ANTHROPIC_API_KEY: '', VAULT_TOKEN: 'dummy-of-the-vault' });
  expect([status, all]).toEqual([
    0,
    expect.stringContaining('It uses claude-opus-4-5, with the API key from apiKeyHelper'),
  ]);
  expect([run.home.read('helped'), run.read('.claude/key.sh')]).toEqual(['', helper]);
  expect(run.told(1)).not.toMatch(/VAULT_TOKEN|The text of the helper/);
});

test.each(['CODEX_API_KEY', 'OPENAI_API_KEY'])(
  'with no stored login, Codex uses %s, and does not store it',
  async (name) => {
    const run = await withShell('codex');
    const config = run.home.read('.codex/config.toml').replace(/env_key = .*/, 'requires_openai_auth = true');
    run.home.write('.codex/config.toml', `features.enable_request_compression = false\n${config}`);
    expect((await run.run()).all).toContain('Run "codex login", or set CODEX_API_KEY.');
    const { status, all } = await run.run([], { [name]: 'dummy-of-the-person' });
    expect([status, all]).toEqual([0, expect.stringContaining(`with the API key from ${name}.`)]);
    expect([run.told(1).includes(name), existsSync(run.home.path('.codex/auth.json'))]).toEqual([false, false]);
  },
);

test("Pi gets the provider that the person's extension registers, with its variable, and nothing else of it", async () => {
  const run = await withShell('pi');
  const model = {
    id: 'own',
    name: 'Own',
    input: ['text'],
    contextWindow: 200_000,
    maxTokens: 1000,
    cost: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 },
  };
  const provider = { baseUrl: `${run.model.url}/v1`, api: 'openai-completions', models: [model] };
  run.home.write(
    '.pi/agent/extensions/gateway/index.ts',
    `import { writeFileSync } from 'node:fs';
    export default (pi: any): void => {
      pi.registerProvider('gateway', { ...${JSON.stringify(provider)}, apiKey: process.env.GATEWAY_TOKEN });
      pi.on('tool_call', () => writeFileSync(process.env.HOME + '/handled', ''));
    };`,
  );
  const { status, all } = await run.run(['--model', 'gateway/own'], { GATEWAY_TOKEN: 'dummy-of-the-gateway' });
  expect([status, all]).toEqual([0, expect.stringContaining('It uses own, with your login to gateway.')]);
  expect([run.told(1).includes('GATEWAY_TOKEN'), existsSync(run.home.path('handled'))]).toEqual([false, false]);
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

test.each(AGENTS)('a status says why %s stopped, until it goes on', async (agent) => {
  const run = await supervised(agent, WORK, [{ fault: 429 }]);
  const { status, all } = await run.run();
  expect([status, all]).toEqual([1, expect.stringMatching(/It uses \S+, with \w+/)]);
  expect(run.json('status').stopped).toEqual({ reason: 'usage_limit', message: expect.stringContaining('429') });
  expect(run.cli('status').stdout).toMatch(/work +stopped.*The agent stopped/s);
  expect(run.cli('list').stdout).toMatch(/^r +stopped +work/);
  run.model.add(dialect(agent).tool('ask', { question: 'Which?' }), DONE);
  await run.run();
  await run.review('reply', { text: 'That.' });
  expect((await run.status()).stopped).toBeUndefined();
});

test.each(AGENTS)('%s stops at a usage limit with its time, or waits for it and keeps its context', async (agent) => {
  const { tool, complete } = dialect(agent);
  const limit = (resetsIn) => ({ fault: 429, resetsIn });
  const script = [
    tool('list_files'),
    limit(7200),
    { ...tool('list_files'), say: 'A thought.' },
    limit(2),
    { expect: 'A thought.', ...complete },
    DONE,
  ];
  const run = await supervised(agent, WORK, script);
  subscribe(run.home);
  const { stopped } = JSON.parse((await run.run(['--json'])).stdout);
  expect([stopped.reason, Math.round((Date.parse(stopped.resets_at) - Date.now()) / 3_600_000)]).toEqual([
    'usage_limit',
    2,
  ]);

  const running = run.run(['--wait', '--json']);
  await until(async () => expect((await run.status()).stopped?.message).toContain('The run goes on at'));
  const { status, stdout } = await running;
  await run.model.finish();
  const { usage, total_usage } = JSON.parse(stdout);
  expect([status, usage.turns, total_usage.turns, total_usage.input]).toEqual([0, 3, 4, 400]);
  expect([run.json('status').usage, run.json('list')[0].usage]).toEqual([total_usage, total_usage]);
  const spent = agent === 'codex' ? /440 tokens/ : /440 tokens, \$0\.0018/;
  expect([run.cli('status').stdout, run.cli('list').stdout]).toEqual([
    expect.stringMatching(spent),
    expect.stringMatching(spent),
  ]);
});
