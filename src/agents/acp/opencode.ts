import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import type { AcpSettings } from '../../workflow/settings/agent-settings.js';
import { type AgentAdapter, type AgentLaunch, DUMMY_KEY } from '../adapter.js';
import { settingsIn } from '../settings-file.js';
import { MCP_SERVER_NAME } from '../types.js';
import { acpAdapter, type Lockdown } from './adapter.js';
import { OpencodeEvents } from './opencode-events.js';

const LOGIN = ['~/.config/opencode', '~/.local/share/opencode/auth.json', '~/.local/state/opencode/model.json'];
/** Its catalogue of models, and its own provider, which needs no key. */
const HOSTS = ['models.dev', 'opencode.ai', '*.opencode.ai'];
const DAY_MS = 86_400_000;

/** The adapter for opencode, over ACP. When guarded, it reads, writes and runs commands only through our tools. */
export function opencode(
  given: AcpSettings = { acp: ['opencode', 'acp'], hosts: [], login: [], env: [] },
): AgentAdapter {
  const settings = { ...given, hosts: [...HOSTS, ...given.hosts], login: [...new Set([...LOGIN, ...given.login])] };
  return {
    ...acpAdapter(settings, lockDown),
    reports: ['tokens', 'cost'],
    package: { name: 'opencode-ai', version: '1.19.5', hasInstallScript: true },
    login: 'Run "opencode auth login", or set the API key of your provider.',
    denialPattern: /rejected permission|specified a rule which prevents|unavailable tool/,

    configureForTest(home, url) {
      const folder = join(home, '.config/opencode');
      const models = { scripted: { cost: { input: 3, output: 15 }, limit: { context: 1_000_000, output: 32_000 } } };
      const scripted = {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: `${url}/v1`, apiKey: DUMMY_KEY },
        models,
      };
      const userSettings = settingsIn(join(folder, 'opencode.json'));
      const agent = { ...Reflect.get(userSettings, 'agent'), title: { disable: true } };
      const ours = { provider: { scripted }, model: 'scripted/scripted', autoupdate: false, agent };
      makeFolder(folder);
      writeFileSync(join(folder, 'opencode.json'), JSON.stringify({ ...userSettings, ...ours }));
      return { env: { OPENCODE_DISABLE_MODELS_FETCH: '1' }, model: ours.model };
    },

    nativeCall(request, isGuarded) {
      if (isGuarded) return undefined;
      if (request.kind === 'shell') return { tool: 'bash', args: { command: request.command } };
      return {
        tool: request.kind,
        args: { filePath: request.path, content: request.kind === 'write' ? request.text : undefined },
      };
    },
  };
}

/** An agent of our own, whose permissions come after the person's. The project's working files could be an earlier agent's. */
function lockDown({ scratch, systemPrompt = '', env, emit }: AgentLaunch): Lockdown {
  const prompt = join(scratch, 'instructions.md');
  writeFileSync(prompt, systemPrompt);
  const plugin = join(scratch, 'plugin.js');
  copyFileSync(join(packageRoot(), 'dist/opencode-plugin.js'), plugin);
  const permission = { '*': 'deny', [`${MCP_SERVER_NAME}_*`]: 'allow', todowrite: 'allow', doom_loop: 'allow' };
  const config = {
    agent: { [MCP_SERVER_NAME]: { mode: 'primary', permission }, title: { disable: true } },
    default_agent: MCP_SERVER_NAME,
    instructions: [prompt],
    plugin: [pathToFileURL(plugin).href],
    ...{ snapshot: false, share: 'disabled', autoupdate: false, lsp: false, formatter: false },
    // Past these, it would save a result in a file that it cannot read. Runthrough has limits of its own.
    tool_output: { max_lines: 1_000_000, max_bytes: 1_000_000 },
    experimental: { mcp_timeout: DAY_MS },
  };
  const disabled = [
    'PROJECT_CONFIG',
    'EXTERNAL_SKILLS',
    ...(env.OPENCODE_DISABLE_MODELS_FETCH ? ['MODELS_FETCH'] : []),
  ];
  return {
    env: {
      ...Object.fromEntries(disabled.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      // Before it loads any plugin it installs a package, and with no registry in reach its retries take minutes.
      npm_config_fetch_retries: '0',
    },
    files: [prompt, plugin].map((path) => ({ path, access: 'read' })),
    extension: new OpencodeEvents(emit),
  };
}
