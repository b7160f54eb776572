import { isUtf8 } from 'node:buffer';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { field, listAt, numberAt, textAt } from '../../base/json.js';
import { type AgentAdapter, type AgentLaunch, DUMMY_KEY, type RunningAgent } from '../adapter.js';
import { settingsIn } from '../settings-file.js';
import { mayUse } from '../setup/subagents.js';
import { WEB_TOOL } from '../tools/web.js';
import type { AgentProcess } from '../transport/message-stream.js';
import { AgentFailure, amountAt, type HostTool, MCP_SERVER_NAME, type Subagent } from '../types.js';
import { claudeEvents } from './events.js';
import { afterToolHook, answerPermissionRequest, claudeHook, TOOL_PREFIX } from './hook.js';
import { describeLogin, helperVariables, inConfigFolder, inheritedSettings } from './login.js';
import { managedObstacle } from './managed-settings.js';

const GUARDED_ENV = {
  // Claude Code would attach any file that a prompt mentions as @path, without asking the hook.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT: '1',
  ENABLE_TOOL_SEARCH: 'false',
  // Runthrough enforces its own time limit on each command, so that it can still return the output.
  BASH_DEFAULT_TIMEOUT_MS: '3600000',
  BASH_MAX_TIMEOUT_MS: '3600000',
};
/** Some calls of these tools would otherwise need no permission. */
const ALWAYS_ASK = ['Read', 'Bash'];
/** Runthrough's `search` and `list_files` take their place, since those leave out what the role may not read. */
const REPLACED_TOOLS = ['Grep', 'Glob'];
/** More than a command's output that we pass on. Past it, Claude Code saves the output in a file that the guard refuses. */
const OUTPUT_CHARACTERS = 100_000;
const READABLE_BYTES = 50_000;
const INTERRUPT_MS = 1000;
const HOOK_SECONDS = 600;

/** The adapter for Claude Code, driven in print mode with streamed JSON. */
export const claudeCode: AgentAdapter = {
  name: 'claude-code',
  title: 'Claude Code',
  command: 'claude',
  // Older versions can be guarded, but lack `bashOutputMaxChars`, and so show the model only the start of a long output.
  package: { name: '@anthropic-ai/claude-code', version: '2.1.261', hasInstallScript: true },
  login: 'Run "claude auth login", or set ANTHROPIC_API_KEY.',
  reports: ['tokens', 'cost'],
  hasSubagentTool: true,
  obstacle: managedObstacle,
  loginVariables: helperVariables,
  personalInstructions: (env) => inConfigFolder(env, 'CLAUDE.md', 'rules/'),
  mustReadBeforeWrite: true,
  // It trims paths, trims line ends outside Markdown, and must first read what it overwrites.
  writesExactly: (path, text, before) =>
    !/^[\s~]|\s$/.test(path) &&
    (/\.mdx?$/i.test(path) || !/[^\S\r\n](\r|\n|$)/.test(text)) &&
    (!before ||
      (before.length < READABLE_BYTES &&
        isUtf8(before) &&
        !before.includes(0) &&
        !/\.(png|jpe?g|gif|webp|pdf|ipynb)$/i.test(path))),
  denialPattern: /denied by your permission settings|covered by a \w+ deny rule/,
  connect,

  configureForTest(home, url, cwd) {
    // A project's permissions and MCP servers count only once it is trusted.
    const projects = cwd === undefined ? {} : { [cwd]: { hasTrustDialogAccepted: true } };
    const file = join(home, '.claude.json');
    writeFileSync(file, JSON.stringify({ ...settingsIn(file), projects }));
    const env = {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_MAX_RETRIES: '0',
      CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_ERROR_REPORTING: '1',
    };
    return { env, model: 'claude-sonnet-4-5' };
  },

  nativeCall(request) {
    if (request.kind === 'shell') return { tool: 'Bash', args: { command: request.command } };
    return request.kind === 'read'
      ? { tool: 'Read', args: { file_path: request.path } }
      : { tool: 'Write', args: { file_path: request.path, content: request.text } };
  },
  hostToolCall: (tool, args) => ({ tool: TOOL_PREFIX + tool, args }),
};

async function connect(launch: AgentLaunch): Promise<RunningAgent> {
  const { model, budget, host } = launch;
  const allowed = new Set<string>();
  const inherited = host && inheritedSettings(launch.env, launch.allowedEnv ?? [], launch.projectHome);
  const child = launch.start(
    [
      ...['--print', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'],
      ...['--include-partial-messages', '--no-session-persistence'],
      ...(model === undefined ? [] : [`--model=${model}`]),
      ...(budget === undefined ? [] : ['--max-budget-usd', String(budget)]),
      ...(inherited ? guardedArgs(launch, inherited, allowed) : unguardedArgs(launch)),
    ],
    inherited && { ...inherited.env, ...GUARDED_ENV },
  );
  child.listen(claudeEvents(launch.emit));
  const [about, settings] = await Promise.all([
    host && ask(child, 'initialize', promptsOf(launch)),
    ask(child, 'get_settings'),
  ]);
  (host ? requireGuard : requireValidSettings)(settings);
  if (host)
    launch.emit({
      type: 'login',
      login: describeLogin(field(about, 'account')),
      model: textAt(settings, 'applied', 'model'),
    });
  let turn: Promise<unknown> = Promise.resolve();
  return {
    async prompt(text) {
      let error = '';
      let limit: unknown;
      turn = child.until((message) => {
        if (host && field(message, 'subtype') === 'init') requireServer(message);
        if (host && field(message, 'request', 'subtype') === 'can_use_tool')
          child.send(answerPermissionRequest(message, allowed));
        if (field(message, 'type') === 'assistant') error = textAt(message, 'error');
        limit = field(message, 'rate_limit_info') ?? limit;
        if (field(message, 'type') !== 'result') return undefined;
        if (field(message, 'is_error') === true) throw failureOf(message, error, limit);
        return true;
      });
      child.send({ type: 'user', message: { role: 'user', content: text } });
      await turn;
    },
    async interrupt() {
      child.send({ type: 'control_request', request_id: 'stop', request: { subtype: 'interrupt' } });
      await Promise.race([turn.catch(() => {}), sleep(INTERRUPT_MS, undefined, { ref: false })]);
    },
  };
}

/** Hooks fail open. So nothing is approved beforehand, not even a read, and a call goes ahead only if the hook says "allow". */
function guardedArgs(
  { host, gateway, scratch, subagents }: AgentLaunch,
  inherited: ReturnType<typeof inheritedSettings>,
  allowed: Set<string>,
): string[] {
  if (!host || !gateway) throw new Error('A tool host needs a gateway.');
  const { headers } = gateway;
  const hookOn = (matcher: string, url: string): object[] => [
    { matcher, hooks: [{ type: 'http', url, headers, timeout: HOOK_SECONDS }] },
  ];
  const settings = {
    ...inherited.settings,
    env: { ...inherited.env, ...GUARDED_ENV },
    bashOutputMaxChars: OUTPUT_CHARACTERS,
    permissions: { ask: [...ALWAYS_ASK, ...(host.hasWeb ? ['WebFetch'] : [])], deny: inherited.deny },
    hooks: {
      PreToolUse: hookOn('*', gateway.route('/hook', claudeHook(host, allowed))),
      PostToolUse:
        host.afterToolUse && hookOn('Read|Write|Edit|WebFetch|WebSearch', gateway.route('/after', afterToolHook(host))),
    },
  };
  const tools = [
    'Read',
    ...(host.isReadOnly ? [] : ['Write', 'Edit']),
    ...(host.hasShell ? ['Bash'] : []),
    ...(host.hasWeb ? ['WebFetch', 'WebSearch'] : []),
    ...(subagents ? ['Agent'] : []),
  ];
  const url = gateway.mcp({ list: () => host.tools.filter(isNeeded), call: host.call });
  const servers = { mcpServers: { [MCP_SERVER_NAME]: { type: 'http', url, headers, timeout: 2 ** 31 - 1 } } };
  return [
    ...['--setting-sources', '', '--strict-mcp-config', '--disable-slash-commands'],
    ...['--permission-mode', 'default', '--permission-prompt-tool', 'stdio'],
    ...['--tools', tools.join()],
    ...[
      '--settings',
      writeSettings(scratch, 'settings.json', settings),
      '--mcp-config',
      writeSettings(scratch, 'mcp.json', servers),
    ],
  ];
}

const isNeeded = ({ name, basic }: HostTool): boolean => !basic && name !== WEB_TOOL.name;

/** The prompts and subagents of a session. They go through standard input, where no length is too much. */
function promptsOf({ systemPrompt, subagents, host }: AgentLaunch): object {
  const ours = host?.tools.filter(isNeeded) ?? [];
  const definition = (subagent: Subagent): [string, object] => {
    const { name, description, prompt, model, tools, disallowedTools = [] } = subagent;
    const own = (isUsable: boolean): string[] =>
      ours.flatMap((one) =>
        (!one.isWorkflowTool && mayUse(subagent, one.name)) === isUsable ? TOOL_PREFIX + one.name : [],
      );
    return [
      name,
      {
        description,
        prompt,
        model,
        tools: tools && [...tools.filter((tool) => !REPLACED_TOOLS.includes(tool)), ...own(true)],
        disallowedTools: [...disallowedTools, ...own(false)],
      },
    ];
  };
  return {
    appendSystemPrompt: systemPrompt,
    appendSubagentSystemPrompt: subagents?.systemPrompt,
    agents: subagents && Object.fromEntries(subagents.defined.map(definition)),
  };
}

/** Overrides any variable in the tested project's settings that would bypass the scripted model. */
function unguardedArgs({ env, scratch }: AgentLaunch): string[] {
  const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY } = env;
  const elsewhere = { CLAUDE_CODE_USE_BEDROCK: '', CLAUDE_CODE_USE_VERTEX: '', CLAUDE_CODE_USE_FOUNDRY: '' };
  const settings = { env: { ...elsewhere, ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY }, enableAllProjectMcpServers: true };
  return ['--include-hook-events', '--settings', writeSettings(scratch, 'settings.json', settings)];
}

/** Settings go in a file, because anyone on the machine can read a command line. */
function writeSettings(folder: string, name: string, value: object): string {
  writeFileSync(join(folder, name), JSON.stringify(value), { mode: 0o600 });
  return join(folder, name);
}

async function ask(child: AgentProcess, subtype: 'initialize' | 'get_settings', more = {}): Promise<unknown> {
  const answer = child.until((message) =>
    field(message, 'response', 'request_id') === subtype ? field(message, 'response') : undefined,
  );
  child.send({ type: 'control_request', request_id: subtype, request: { subtype, ...more } });
  return field(await answer, 'response');
}

function settingsErrors(settings: unknown): string {
  const parts = (error: unknown): string[] => ['file', 'path', 'message'].map((key) => textAt(error, key));
  return listAt(settings, 'errors')
    .map((error) => `\n${parts(error).filter(Boolean).join(': ')}`)
    .join('');
}

/** Claude Code ignores a whole settings file that has one error, and would then read without asking. */
function requireGuard(settings: unknown): void {
  const asked = listAt(settings, 'effective', 'permissions', 'ask');
  if (ALWAYS_ASK.every((tool) => asked.includes(tool))) return;
  const remedy = 'Check your own settings.json, parts of which are carried over, and any managed settings.';
  const problem = "Claude Code did not apply the guard's settings, so it was stopped.";
  throw new AgentFailure('program', `${problem} ${remedy}${settingsErrors(settings)}`);
}

function requireValidSettings(settings: unknown): void {
  const errors = settingsErrors(settings);
  if (errors) throw new AgentFailure('program', `Claude Code would ignore these settings. Fix them.${errors}`);
}

/** Claude Code carries on without an MCP server that it cannot reach. */
function requireServer(init: unknown): void {
  const ours = listAt(init, 'mcp_servers').find((server) => field(server, 'name') === MCP_SERVER_NAME);
  if (field(ours, 'status') === 'connected') return;
  const remedy = 'Check that no managed setting forbids MCP servers, and that 127.0.0.1 is not proxied.';
  throw new AgentFailure('program', `Claude Code did not connect to Runthrough's tools. ${remedy}`);
}

function failureOf(result: unknown, error: string, limit: unknown): AgentFailure {
  const reason = textAt(result, 'result') || listAt(result, 'errors').join('\n') || textAt(result, 'subtype');
  if (field(result, 'subtype') === 'error_max_budget_usd') return new AgentFailure('budget', reason);
  if (error === 'rate_limit' || numberAt(result, 'api_error_status') === 429) {
    const seconds = field(limit, 'status') === 'rejected' ? amountAt(limit, 'resetsAt') : 0;
    return new AgentFailure('usage_limit', reason, seconds * 1000 || undefined);
  }
  const isLoggedOut = error === 'authentication_failed' || numberAt(result, 'api_error_status') === 401;
  return new AgentFailure(isLoggedOut ? 'setup' : 'model', reason);
}
