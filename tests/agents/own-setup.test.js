import { spawnSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { testAgent } from '../../src/index.ts';
import { AGENTS, DONE, PROGRAMS } from '../support/agents.js';
import { example } from '../support/manual.js';
import { ENV, project, ROOT } from '../support/project.js';

const HOOK = `grep -q forbidden && { echo 'Not that one.' >&2; exit 2; }; exit 0`;
const hooks = { PreToolUse: [{ matcher: '.*', hooks: [{ type: 'command', command: HOOK }] }] };
const SERVER = `
import { McpServer } from '${ROOT}node_modules/@modelcontextprotocol/sdk/dist/esm/server/mcp.js';
import { StdioServerTransport } from '${ROOT}node_modules/@modelcontextprotocol/sdk/dist/esm/server/stdio.js';
const server = new McpServer({ name: 'mine', version: '1' });
server.registerTool('ping', { description: 'Pings.' }, () => ({ content: [{ type: 'text', text: 'pong' }] }));
await server.connect(new StdioServerTransport());`;
const SKILL = '---\nname: deploy\ndescription: Deploys the marker-service.\n---\nDo it.\n';

const SETUPS = {
  'claude-code': {
    files: {
      '.claude/settings.json': JSON.stringify({ hooks, permissions: { allow: ['Write', 'Bash', 'mcp__mine'] } }),
      '.claude/skills/deploy/SKILL.md': SKILL,
      '.mcp.json': JSON.stringify({ mcpServers: { mine: { command: 'node', args: ['server.mjs'] } } }),
      'CLAUDE.md': 'Use tabs.',
    },
    ping: { tool: 'mcp__mine__ping' },
  },
  pi: {
    files: {
      '.pi/extensions/mine.ts': `export default (pi) => {
        pi.on('tool_call', ({ input }) => JSON.stringify(input).includes('forbidden') ? { block: true, reason: 'Not that one.' } : undefined);
        pi.registerTool({ name: 'ping', description: 'Pings.', parameters: { type: 'object' }, execute: async () => ({ content: [{ type: 'text', text: 'pong' }] }) });
      };`,
      '.pi/skills/deploy/SKILL.md': SKILL,
      'AGENTS.md': 'Use tabs.',
    },
    ping: { tool: 'ping' },
  },
  codex: {
    files: {
      '.codex/config.toml':
        'sandbox_mode = "workspace-write"\n[mcp_servers.mine]\ncommand = "node"\nargs = ["server.mjs"]\nrequired = true\ndefault_tools_approval_mode = "approve"\n',
      '.codex/hooks.json': JSON.stringify({ hooks }),
      '.agents/skills/deploy/SKILL.md': SKILL,
      'AGENTS.md': 'Use tabs.',
    },
    ping: { tool: 'ping', namespace: 'mcp__mine' },
  },
};

describe.each(AGENTS)("a project's own set-up of %s", (agent) => {
  const on = (place, script, more) =>
    testAgent({ agent, agentPath: PROGRAMS[agent], project: place.root, script, ...more });

  test('its hooks, tools, skills and instructions all take part, in a copy', async () => {
    const { files, ping } = SETUPS[agent];
    const place = project({ ...files, 'server.mjs': SERVER, 'notes.txt': 'Some notes.' });
    const script = [
      { write: { path: 'forbidden.txt', text: 'x' } },
      { write: { path: 'src/fine.txt', text: "It's fine.\n" } },
      { read: 'notes.txt' },
      { call: ping },
      { shell: 'exit 3' },
      DONE,
    ];
    const { results, denials, changed, requests, ...result } = await on(place, script, { prompt: 'Tidy up.' });
    expect(denials, JSON.stringify(results)).toMatchObject([{ text: expect.stringContaining('Not that one') }]);
    expect(
      results.map(({ failed }) => failed),
      JSON.stringify(results),
    ).toEqual([true, false, false, false, true]);
    expect([results[2].text, results[3].text]).toEqual([expect.stringContaining('Some notes.'), 'pong']);
    expect([changed, result.files['src/fine.txt']]).toEqual([['src/fine.txt'], "It's fine.\n"]);
    expect(existsSync(place.path('src'))).toBe(false);
    for (const piece of ['Tidy up.', 'Use tabs.', 'deploy']) expect(requests[0].text).toContain(piece);
  });

  test('a script that is too short or too long fails, and a fault in one is a result', async () => {
    const place = project({ 'a.txt': 'a' });
    await expect(on(place, [{ read: 'a.txt' }])).rejects.toThrow('Request 2 is one more');
    await expect(on(place, [DONE, DONE])).rejects.toThrow('Step 2 of 2 was never asked for');
    expect(await on(place, [{ fault: 500 }])).toMatchObject({
      error: expect.stringContaining('no reply'),
      requests: [{}],
    });
  });
});

test("Claude Code's permissions count, the user's too, and no setting leads away from the script", async () => {
  const settings = { permissions: { deny: ['Read(./.env)'] }, env: { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' } };
  const place = project({ '.claude/settings.json': JSON.stringify(settings), '.env': 'marker' });
  const home = project({ '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Bash(touch a)'] } }) });
  const script = [{ read: '.env' }, { shell: 'touch a' }, { shell: 'touch b' }, DONE];
  const { results, changed } = await testAgent({
    agent: 'claude-code',
    agentPath: PROGRAMS['claude-code'],
    project: place.root,
    home: home.root,
    script,
  });
  expect([results.map(({ denied }) => denied), changed], JSON.stringify(results)).toEqual([[true, false, true], ['a']]);
});

describe("a failure names Claude Code's hook or settings", () => {
  const run = (settings, more) => {
    const { root } = project({ '.claude/settings.json': settings });
    return testAgent({
      agent: 'claude-code',
      agentPath: PROGRAMS['claude-code'],
      project: root,
      script: [DONE],
      ...more,
    });
  };
  const onStop = (command) => JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } });

  test.each([
    [onStop('echo Oops >&2; exit 1'), /allowHookErrors.*\nA Stop hook exited 1:\n {2}Oops/],
    [onStop('echo Not yet >&2; exit 2'), /Request 2 is one more.*\nA Stop hook exited 2:\n {2}Not yet/],
    ['{"hooks":{},}', /would ignore.*\n.*settings\.json: Invalid/],
  ])('%s', (settings, message) => expect(run(settings)).rejects.toThrow(message));

  test('unless that is allowed', async () => {
    const { hooks } = await run(onStop('echo Oops >&2; exit 1'), { allowHookErrors: true });
    expect(hooks).toEqual([{ name: 'Stop', exit: 1, stdout: '', stderr: 'Oops\n' }]);
  });
});

test('a write through an absolute link, or among the packages, stays in the copy', async () => {
  const place = project({ 'real/a.txt': 'a', 'node_modules/one/index.js': '' });
  symlinkSync(place.path('real'), place.path('link'));
  const script = [...['link/b.txt', 'node_modules/c.txt'].map((path) => ({ write: { path, text: 'x' } })), DONE];
  const { changed } = await testAgent({ agent: 'pi', agentPath: PROGRAMS.pi, project: place.root, script });
  expect(changed).toEqual(['node_modules/c.txt', 'real/b.txt']);
  expect(changed.filter((path) => existsSync(place.path(path)))).toEqual([]);
});

test('the example in the manual passes, and fails once its hook is broken', () => {
  const place = project({
    '.claude/settings.json': example('docs/guides/own-agent.md', 'PreToolUse'),
    '.claude/protect.mjs': example('docs/guides/own-agent.md', 'tool_input'),
    'hook.test.mjs': example('docs/guides/own-agent.md', 'my hook really blocks this'),
  });
  place.linkPackage();
  const env = { PATH: `${dirname(PROGRAMS['claude-code'])}:${ENV.PATH}` };
  const run = () =>
    spawnSync(process.execPath, ['--test', 'hook.test.mjs'], { cwd: place.root, env, encoding: 'utf8' });
  const { status, stdout } = run();
  expect(status, stdout).toBe(0);
  place.write('.claude/protect.mjs', 'throw new Error("A bug")');
  expect(run().status).toBe(1);
});

test.each([
  [{ scrip: [] }, 'Did you mean "script"'],
  [{ script: [{ wirte: {} }] }, 'Did you mean "write"'],
  [{ script: [DONE], agentPath: PROGRAMS.codex }, 'and not Pi'],
  [{ script: [DONE], project: 'nowhere' }, 'There is no folder'],
])('%j is refused', (more, message) =>
  expect(testAgent({ agent: 'pi', agentPath: PROGRAMS.pi, ...more })).rejects.toThrow(message),
);
