import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder } from '../../base/fs/files.js';
import { field, textAt } from '../../base/json.js';
import { shellLine } from '../../input/shell-line.js';
import { type AgentAdapter, type AgentLaunch, DUMMY_KEY, type RunningAgent } from '../adapter.js';
import { settingsText, tomlOf } from '../settings-file.js';
import { AgentFailure, amountAt, MCP_SERVER_NAME, modelFailure } from '../types.js';
import { ToolCallSequencer } from './call-order.js';
import { codexEvents } from './events.js';
import { providerVariables, startLoggedIn } from './login.js';
import { guardOwnTools } from './own-tools.js';

/** Codex's sandbox stops writes, but its shell could read any file. The other features act outside it, or unreported. */
const DISABLED_FEATURES = [
  ...['shell_tool', 'unified_exec', 'shell_snapshot', 'view_image', 'hooks', 'apps', 'plugins', 'tool_suggest'],
  ...['multi_agent', 'multi_agent_v2', 'browser_use', 'computer_use', 'image_generation', 'goals', 'memories'],
];
const DAY_SECONDS = 86_400;
/** This takes the place of what Codex would say of its sandbox, which is that nothing can be written. */
const toolsNote = (cwd: string): string => `## Your tools

You work in ${cwd}, and today is ${new Date().toISOString().slice(0, 10)}. Change files with apply_patch, or with the tools of \
the MCP server ${MCP_SERVER_NAME}. You have no shell of your own: that server's \`read\`, \`search\` and \`list_files\` show \
files, and its \`run\` runs commands if the phase allows any.`;

/** The adapter for Codex. When guarded, it reads and runs commands only through our tools, and asks before each patch. */
export const codex: AgentAdapter = {
  name: 'codex',
  title: 'Codex',
  command: 'codex',
  package: { name: '@openai/codex', version: '0.177.3' },
  login: 'Run "codex login", or set CODEX_API_KEY.',
  reports: ['tokens'],
  loginVariables: providerVariables,
  denialPattern: /\brejected\b|blocked by .*hook|Read-only file system|Operation not permitted/i,
  connect,

  configureForTest(home, url, cwd) {
    const file = join(home, '.codex/config.toml');
    const ours = [
      '[model_providers.scripted]',
      `name = "scripted"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "SCRIPTED_API_KEY"`,
      'request_max_retries = 0\nstream_max_retries = 0',
      cwd === undefined ? '' : `[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"`,
    ];
    const userSettings = settingsText(file)?.replace(/^\s*model_provider\s*=.*$/gm, '');
    const quiet =
      'check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false\nfeatures.apps = false';
    makeFolder(join(home, '.codex'));
    writeFileSync(file, ['model_provider = "scripted"', userSettings ?? quiet, ...ours, ''].join('\n'));
    return { env: { SCRIPTED_API_KEY: DUMMY_KEY }, model: 'scripted' };
  },

  nativeCall(request, isGuarded) {
    if (isGuarded) return undefined;
    if (request.kind === 'shell') return { tool: 'exec_command', args: { cmd: request.command } };
    const words =
      request.kind === 'read' ? ['cat', '--', request.path] : ['sh', '-c', WRITE, request.path, request.text];
    return { tool: 'exec_command', args: { cmd: shellLine([{ words, joinsErrors: false }]) } };
  },
  hostToolCall: (tool, args) => ({ tool, namespace: `mcp__${MCP_SERVER_NAME}`, args }),
};

const WRITE = 'mkdir -p -- "$(dirname -- "$0")" && printf %s "$1" > "$0"';

/** Uses the app server, which unlike `codex exec` reports each turn, and keeps settings off the command line. */
async function connect(launch: AgentLaunch): Promise<RunningAgent> {
  const { cwd, host } = launch;
  const order = new ToolCallSequencer();
  const ours = host && mcpServerConfig(launch, order);
  const { server, settings, describeLogin } = await startLoggedIn(launch, host ? distrusting(cwd) : []);
  const { child } = server;
  child.listen((message) => order.onMessage(message));
  const project = tomlOf(launch.projectFile?.('.codex/config.toml'));
  const instructions =
    textAt(project, 'developer_instructions') || textAt(settings, 'config', 'developer_instructions');
  const guarded = ours
    ? {
        sandbox: 'read-only',
        approvalPolicy: 'untrusted',
        approvalsReviewer: 'user',
        experimentalRawEvents: true,
        developerInstructions: [instructions, launch.systemPrompt, toolsNote(cwd)].filter(Boolean).join('\n\n'),
        config: {
          ...guardedConfig(ours, settings, host.hasWeb),
          model_reasoning_effort: field(project, 'model_reasoning_effort'),
        },
      }
    : { config: { bypass_hook_trust: true } };
  const model = launch.model ?? field(project, 'model');
  const thread = await server.request('thread/start', { cwd, model, ephemeral: true, ...guarded });
  const threadId = textAt(thread, 'thread', 'id');
  // Codex ignores a key that it does not know, and would then use the user's own sandbox, or let a model approve patches.
  const applied = [textAt(thread, 'sandbox', 'type'), textAt(thread, 'approvalsReviewer')];
  if (ours && applied.join() !== 'readOnly,user')
    throw new AgentFailure('program', 'Codex did not apply the read-only sandbox, so it was not prompted.');
  child.listen(codexEvents(launch.emit));
  if (host) guardOwnTools(server, host);
  if (host)
    launch.emit({
      type: 'login',
      login: describeLogin(textAt(thread, 'modelProvider')),
      model: textAt(thread, 'model'),
    });

  return {
    async prompt(text) {
      let limits: unknown;
      const ended = child.until((message) => {
        limits = field(message, 'params', 'rateLimits') ?? limits;
        const isEnd =
          field(message, 'method') === 'turn/completed' && field(message, 'params', 'threadId') === threadId;
        return isEnd ? field(message, 'params', 'turn') : undefined;
      });
      const [turn] = await Promise.all([
        ended,
        server.request('turn/start', { threadId, input: [{ type: 'text', text }] }),
      ]);
      if (field(turn, 'status') !== 'completed') throw failureOf(turn, limits);
    },
  };
}

/** Arguments that keep Codex from loading a `.codex/config.toml` of the project, which an agent could have written. */
function distrusting(cwd: string): string[] {
  const folders = [cwd];
  for (let folder = cwd; folder !== dirname(folder); folders.push(folder)) folder = dirname(folder);
  return ['-c', `projects={${folders.map((folder) => `${JSON.stringify(folder)}={trust_level="untrusted"}`).join()}}`];
}

function failureOf(turn: unknown, limits: unknown): AgentFailure {
  const reason = textAt(turn, 'error', 'message') || `The turn was ${textAt(turn, 'status')}.`;
  const cause = JSON.stringify(field(turn, 'error', 'codexErrorInfo') ?? '');
  if (/unauthorized|\b401\b/i.test(cause + reason)) return new AgentFailure('setup', reason);
  if (cause !== '"usageLimitExceeded"') return modelFailure(reason);
  const spent = ['primary', 'secondary'].filter((window) => amountAt(limits, window, 'usedPercent') >= 100);
  const seconds = Math.max(0, ...spent.map((window) => amountAt(limits, window, 'resetsAt')));
  return new AgentFailure('usage_limit', reason, seconds * 1000 || undefined);
}

function mcpServerConfig({ host, gateway }: AgentLaunch, order: ToolCallSequencer): object {
  if (!host || !gateway) throw new Error('A tool host needs a gateway.');
  return {
    url: gateway.mcp({
      list: () => host.tools,
      call: (tool, args, meta) => order.inOrder(textAt(meta, 'callId'), () => host.call(tool, args)),
    }),
    http_headers: gateway.headers,
    required: true,
    supports_parallel_tool_calls: true,
    // Newer models would otherwise have to search for them, or call them from `exec`, which cuts results at 10,000 tokens.
    omit_tools_from: ['deferred', 'code_mode'],
    default_tools_approval_mode: 'approve',
    tool_timeout_sec: DAY_SECONDS,
  };
}

function guardedConfig(ours: object, settings: unknown, hasWeb = false): object {
  const userServers = Object.keys(Object(field(settings, 'config', 'mcp_servers')));
  return {
    features: Object.fromEntries(DISABLED_FEATURES.map((feature) => [feature, false])),
    agents: { enabled: false },
    web_search: hasWeb ? undefined : 'disabled',
    // It would list the skills in the working files, which an earlier agent could have written.
    skills: { include_instructions: false },
    tools: { experimental_request_user_input: { enabled: false } },
    include_permissions_instructions: false,
    include_environment_context: false,
    project_doc_max_bytes: 0,
    tool_output_token_limit: 40_000,
    mcp_servers: {
      ...Object.fromEntries(userServers.map((name) => [name, { enabled: false }])),
      [MCP_SERVER_NAME]: ours,
    },
  };
}
