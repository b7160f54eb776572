import { describe, expect, test } from 'vitest';
import { SandboxedLogin } from '../../../src/agents/acp/login.ts';
import { managedObstacle } from '../../../src/agents/claude-code/managed-settings.ts';
import { hooksIn } from '../../../src/agents/setup/hook-settings.ts';
import { expanded, serversIn } from '../../../src/agents/setup/mcp-settings.ts';
import { mayUse, subagentIn } from '../../../src/agents/setup/subagents.ts';
import { ResetSchedule } from '../../../src/agents/supervisor/usage-limit.ts';
import { whyUnfetchable } from '../../../src/agents/tools/web.ts';
import { modelFailure } from '../../../src/agents/types.ts';
import { loadWorkflow } from '../../../src/runtime/load-workflow.ts';
import { projectAgentSettings } from '../../../src/workflow/load/project-file.ts';
import { example } from '../../support/manual.js';
import { project } from '../../support/project.js';

const file = (name, text) => ({ name, path: name, text: typeof text === 'string' ? text : JSON.stringify(text) });

test('hooks that cannot run are named, and a plain matcher is exact', () => {
  const command = { type: 'command', command: 'true' };
  const { hooks, leftOut } = hooksIn(
    file('s.json', {
      hooks: {
        PreToolUse: [
          { matcher: 'Edit|Write', hooks: [command, { type: 'prompt' }, { ...command, async: true }] },
          { matcher: '(', hooks: [command] },
          { matcher: 'mcp__.*', hooks: [command] },
        ],
        Stop: [command],
        PreTooluse: [{ hooks: [command] }],
      },
    }),
  );
  const matched = (tool) => hooks.map(({ matcher }) => matcher.test(tool)).join();
  expect(['Write', 'NotebookEdit', 'mcp__a__b'].map(matched)).toEqual(['true,false', 'false,false', 'false,true']);
  expect(leftOut.join('\n')).toMatch(
    /only commands.*background.*regular expression.*Stop hook.*a list.*PreTooluse.*not supported/s,
  );
  expect(hooksIn(file('s.json', '{"hooks": {},}')).leftOut).toEqual(['s.json (not valid JSON)']);
});

test("a subagent's tools are read in each format", () => {
  const usable = (name, text) =>
    ['read', 'write', 'run', 'db__query'].filter((tool) => mayUse(subagentIn(file(name, text)), tool));
  const markdown = (line) => `---\r\ndescription: Does: things\r\n${line}\r\n---\r\nThe prompt.`;
  expect([
    usable('.claude/agents/a.md', markdown('tools: [Read, "Bash(git *)", mcp__db__query]')),
    usable('.claude/agents/a.md', markdown('disallowedTools: Write, mcp__db')),
    usable(
      '.codex/agents/a.toml',
      'description = "A"\nsandbox_mode = "read-only"\ndeveloper_instructions = """The prompt."""',
    ),
  ]).toEqual([
    ['read', 'run', 'db__query'],
    ['read', 'run'],
    ['read', 'run', 'db__query'],
  ]);
});

test("Codex's servers are read too, and variables are replaced once", () => {
  const servers = serversIn([
    file('.codex/config.toml', '[mcp_servers.a]\nurl = "https://example.com"\nbearer_token_env_var = "TOKEN"'),
    file('.mcp.json', {
      mcpServers: { b: { command: 'b', args: [`$\{MISSING:-default}`, 7], env: { KEY: `$\{TOKEN}` } } },
    }),
  ]);
  expect(servers.map((server) => expanded(server, { TOKEN: `$\{OTHER}` }))).toMatchObject([
    { name: 'a', headers: { Authorization: `Bearer $\{OTHER}` } },
    { name: 'b', argv: ['b', 'default', '7'], env: { KEY: `$\{OTHER}` } },
  ]);
});

test('only a public address may be fetched, however it is written', async () => {
  const rules = { others: [{ text: 'the rule', tool: 'WebFetch', specifier: 'domain:203.0.113.9' }] };
  const hosts = [
    'localhost',
    'intranet',
    'a.localhost',
    '127.1',
    '0x7f000001',
    '0.0.0.0',
    '[::1]',
    '[::ffff:10.0.0.1]',
    '192.168.1.1',
    '203.0.113.9',
  ];
  for (const url of [...hosts.map((host) => `http://${host}/`), 'file:///etc/hosts', 'example'])
    expect(await whyUnfetchable(url, rules), url).toBeDefined();
  expect(await whyUnfetchable('https://203.0.113.8/', rules)).toBeUndefined();
});

test.each([
  [{}, undefined],
  [{ 'managed-settings.json': { disableAllHooks: true } }, 'disableAllHooks'],
  [
    { 'managed-settings.json': { disableAllHooks: true }, 'managed-settings.d/9.json': { disableAllHooks: false } },
    undefined,
  ],
  [{ 'managed-settings.json': { allowedHttpHookUrls: ['https://hooks.example.com/*'] } }, 'add "http://127.0.0.1:*"'],
  [{ 'managed-settings.json': { allowedHttpHookUrls: ['http://127.0.0.1:*'] } }, undefined],
  [{ 'managed-settings.d/1.json': { allowedMcpServers: [{ serverName: 'github' }] } }, 'allowedMcpServers'],
  [{ 'managed-settings.json': { deniedMcpServers: [{ serverName: 'github' }] } }, undefined],
  [{ 'managed-mcp.json': {} }, 'managed-mcp.json'],
])('the managed settings %j rule the guard out by %s', (files, cause) => {
  const { root } = project(
    Object.fromEntries(Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)])),
  );
  expect(managedObstacle({}, root)).toEqual(cause && expect.stringContaining(cause));
});

test('a usage limit is told from other failures, and the wait grows only while nothing is done', () => {
  const kinds = ['429 slow down', 'Rate limit reached', '429 insufficient_quota', '401 no', '500'].map(
    (text) => modelFailure(text).kind,
  );
  expect(kinds).toEqual(['usage_limit', 'usage_limit', 'model', 'setup', 'model']);
  const secondsTo = (time) => Math.round((time - Date.now()) / 5000) * 5;
  expect(secondsTo(modelFailure('You have hit your usage limit. Try again in ~90 min.').resetsAt)).toBe(5400);
  const schedule = new ResetSchedule();
  expect(
    [schedule.next(1), schedule.next(1), schedule.next(1, Date.now() - 9000), schedule.next(2)].map(secondsTo),
  ).toEqual([5, 10, 20, 5]);
});

describe('the login of an agent over ACP', () => {
  const settings = { acp: ['a'], hosts: ['localhost:11434'], env: [], login: ['~/.a'] };

  test('opens the hosts of its providers, and passes no other secret', () => {
    const config = '{"baseURL": "https://gateway.example.com/v1", "key": "{env:GATEWAY_TOKEN}", "groq": {}}';
    const env = {
      HOME: project({ '.a/a.json': config }).root,
      OPENAI_API_KEY: 'a',
      GATEWAY_TOKEN: 'b',
      STRIPE_KEY: 'c',
    };
    const { access } = new SandboxedLogin(settings, env, project().root);
    expect([access.env, access.ports]).toEqual([{ OPENAI_API_KEY: 'a', GATEWAY_TOKEN: 'b' }, [11_434]]);
    expect(access.hosts).toEqual([
      'api.openai.com',
      'auth.openai.com',
      'chatgpt.com',
      'api.groq.com',
      'gateway.example.com',
    ]);
  });

  test.each([
    ['{"access_token": "new", "url": "a"}', true],
    ['{"access_token": "new", "url": "b"}', false],
    ['{"access_token": "!command to run", "url": "a"}', false],
    ['not JSON', false],
  ])('changed to %s is written back: %s', (text, isKept) => {
    const [home, scratch] = [project({ '.a/a.json': '{"access_token": "old", "url": "a"}' }), project()];
    const login = new SandboxedLogin(settings, { HOME: home.root }, scratch.root);
    scratch.write('home/.a/a.json', text);
    login.keepRefreshedTokens();
    expect(home.read('.a/a.json') === text).toBe(isKept);
  });

  test.each([
    ['{ acp: gemini --acp }', /agent\.acp.*list/s],
    ['{ acp: [] }', /Give a command/],
    ['{ acp: [a], login: /etc }', /inside your home/],
    ['{ acp: [a], host: b }', /hosts/],
    ['claude', /claude-code/],
  ])('agent: %s is refused with its remedy', (value, message) => {
    expect(() => projectAgentSettings(project({ 'runthrough.yaml': `agent: ${value}` }).root)).toThrow(message);
  });
});

test("the manual's settings are valid, and add to a shipped phase", async () => {
  const settings =
    example('docs/reference/programs.md', 'mcp: [docs]') + example('docs/reference/programs.md', 'acp: [gemini');
  const { root } = project({ 'runthrough.yaml': settings });
  const { phases } = (await loadWorkflow('delivery', { root })).workflow;
  expect(phases.filter(({ mcp, web }) => mcp || web)).toMatchObject([
    { id: 'implementation', mcp: ['docs'], web: true },
  ]);
  expect(projectAgentSettings(root).agent).toMatchObject({ acp: ['gemini', '--acp'], login: ['~/.gemini'] });
});
