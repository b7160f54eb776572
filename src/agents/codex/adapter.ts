import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from '../../base/fs/files.js';
import { packageManifest } from '../../base/fs/package-root.js';
import { field, textAt } from '../../base/json.js';
import { shellLine } from '../../input/shell-line.js';
import { type AgentAdapter, type AgentLaunch, DUMMY_KEY, type RunningAgent } from '../adapter.js';
import { settingsText } from '../settings-file.js';
import { AgentFailure, MCP_SERVER_NAME } from '../types.js';
import { ToolCallSequencer } from './call-order.js';
import { codexEvents } from './events.js';

/** Codex's sandbox stops writes, but its shell could read any file. The other features act outside it, or unreported. */
const DISABLED_FEATURES = [
  ...['shell_tool', 'unified_exec', 'shell_snapshot', 'view_image', 'hooks', 'apps', 'plugins', 'tool_suggest'],
  ...['multi_agent', 'multi_agent_v2', 'browser_use', 'computer_use', 'image_generation', 'goals', 'memories'],
];
const DAY_SECONDS = 86_400;
/** Codex tells its model that it may only read, which is true of its own tools alone. */
const OUR_TOOLS = `The read-only sandbox applies only to your built-in tools, so apply_patch fails and request_user_input reaches nobody. \
Use the tools of the MCP server ${MCP_SERVER_NAME} instead: read, write and edit change the files that your task allows, \
run runs commands if it is offered, and ask reaches a person.`;

/** The adapter for Codex. When guarded, it reads, writes and runs commands only through our tools. */
export const codex: AgentAdapter = {
  name: 'codex',
  title: 'Codex',
  command: 'codex',
  package: '@openai/codex',
  version: '0.177.3',
  login: 'Run "codex login".',
  reportsCost: false,
  loginVariables({ CODEX_HOME, HOME }) {
    const folder = CODEX_HOME ?? (HOME && join(HOME, '.codex'));
    const settings = (folder && settingsText(join(folder, 'config.toml'))) ?? '';
    return [...settings.matchAll(/\benv_key\s*=\s*["'](\w+)["']/g)].map(([, name = '']) => name);
  },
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
  const { cwd, model, host } = launch;
  const child = launch.start(['app-server']);
  const order = new ToolCallSequencer();
  const ours = host && mcpServerConfig(launch, order);
  child.listen((message) => order.onMessage(message));
  let sent = 0;
  const request = (method: string, params: object): Promise<unknown> => {
    const id = ++sent;
    child.send({ id, method, params });
    return child.until((message) => {
      if (field(message, 'id') !== id || field(message, 'method')) return undefined;
      if (field(message, 'error')) throw new AgentFailure('program', `Codex: ${textAt(message, 'error', 'message')}`);
      return field(message, 'result') ?? null;
    });
  };
  // Nobody is there to approve anything.
  child.listen((message) => {
    const [id, method] = [field(message, 'id'), textAt(message, 'method')];
    if (id === undefined || method === '') return;
    if (method.endsWith('/requestApproval')) child.send({ id, result: { decision: 'decline' } });
    else child.send({ id, error: { code: -32601, message: 'Nobody is there to answer.' } });
  });

  await request('initialize', {
    clientInfo: { name: MCP_SERVER_NAME, version: packageManifest().version },
    capabilities: { experimentalApi: true },
  });
  child.send({ method: 'initialized' });
  const [account, settings] = await Promise.all([request('account/read', {}), request('config/read', { cwd })]);
  if (field(account, 'requiresOpenaiAuth') && !field(account, 'account'))
    throw new AgentFailure('setup', 'No account.');
  const guarded = ours
    ? {
        sandbox: 'read-only',
        approvalPolicy: 'never',
        experimentalRawEvents: true,
        developerInstructions: [textAt(settings, 'config', 'developer_instructions'), OUR_TOOLS]
          .filter(Boolean)
          .join('\n\n'),
        config: guardedConfig(ours, settings),
      }
    : { config: { bypass_hook_trust: true } };
  const thread = await request('thread/start', { cwd, model, ephemeral: true, ...guarded });
  const threadId = textAt(thread, 'thread', 'id');
  // Codex ignores a key that it does not know, and would then use the user's own sandbox.
  if (ours && (textAt(thread, 'sandbox', 'type') !== 'readOnly' || field(thread, 'approvalPolicy') !== 'never')) {
    throw new AgentFailure('program', 'Codex did not apply the read-only sandbox, so it was not prompted.');
  }
  child.listen(codexEvents(launch.emit));
  if (host)
    launch.emit({ type: 'login', login: describeLogin(account, settings, thread), model: textAt(thread, 'model') });

  return {
    async prompt(text) {
      const ended = child.until((message) => {
        const isEnd =
          field(message, 'method') === 'turn/completed' && field(message, 'params', 'threadId') === threadId;
        return isEnd ? field(message, 'params', 'turn') : undefined;
      });
      const [turn] = await Promise.all([ended, request('turn/start', { threadId, input: [{ type: 'text', text }] })]);
      if (field(turn, 'status') === 'completed') return;
      const reason = textAt(turn, 'error', 'message') || `The turn was ${textAt(turn, 'status')}.`;
      const isLoggedOut = /unauthorized|\b401\b/i.test(JSON.stringify(field(turn, 'error', 'codexErrorInfo')) + reason);
      throw new AgentFailure(isLoggedOut ? 'setup' : 'model', reason);
    },
  };
}

function describeLogin(account: unknown, settings: unknown, thread: unknown): string {
  const provider = textAt(thread, 'modelProvider');
  const variable = textAt(settings, 'config', 'model_providers', provider, 'env_key');
  if (variable) return `the API key from ${variable}`;
  if (!field(account, 'requiresOpenaiAuth')) return `the provider ${provider}`;
  return field(account, 'account', 'type') === 'chatgpt'
    ? 'your ChatGPT subscription'
    : 'the API key from "codex login"';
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
    // Newer models would otherwise have to search for them.
    omit_tools_from: ['deferred'],
    default_tools_approval_mode: 'approve',
    tool_timeout_sec: DAY_SECONDS,
  };
}

function guardedConfig(ours: object, settings: unknown): object {
  const userServers = Object.keys(Object(field(settings, 'config', 'mcp_servers')));
  return {
    features: Object.fromEntries(DISABLED_FEATURES.map((feature) => [feature, false])),
    agents: { enabled: false },
    web_search: 'disabled',
    project_doc_max_bytes: 0,
    tool_output_token_limit: 40_000,
    mcp_servers: {
      ...Object.fromEntries(userServers.map((name) => [name, { enabled: false }])),
      [MCP_SERVER_NAME]: ours,
    },
  };
}
