import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { makeFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { field, textAt, tryParseJson } from '../../base/json.js';
import { type AgentAdapter, type AgentLaunch, DUMMY_KEY, type RunningAgent } from '../adapter.js';
import { settingsIn } from '../settings-file.js';
import { AgentFailure, modelFailure, type ToolRequest } from '../types.js';
import { PiEventParser } from './events.js';
import { piTools, type ToolHostEndpoints, UNICODE_SPACE } from './guard-extension.js';
import { inAgentFolder, providerLoader, providerVariables } from './providers.js';

/** Pi reports a blocked call just like a failed one. This extension marks the calls that really ran. */
const MARK_EXECUTED_CALLS = `export default (pi) => pi.on('tool_result', ({ details }) => ({ details: { ...details, ran: true } }));\n`;

const MODEL_SETTINGS = ['defaultProvider', 'defaultModel', 'defaultThinkingLevel'];

/** The adapter for Pi, driven in RPC mode. */
export const pi: AgentAdapter = {
  name: 'pi',
  title: 'Pi',
  command: 'pi',
  package: { name: '@earendil-works/pi-coding-agent', version: '0.74.2' },
  login: 'Start "pi" and type /login, or set the API key of your provider.',
  reports: ['tokens', 'cost'],
  loginVariables: providerVariables,
  personalInstructions: (env) => ['AGENTS.md', 'CLAUDE.md'].flatMap((name) => inAgentFolder(env, name) ?? []),
  writesExactly: (path) => !UNICODE_SPACE.test(path),
  connect,

  configureForTest(home, url) {
    const folder = join(home, '.pi/agent');
    const models = [{ id: 'scripted', cost: { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 } }];
    const scripted = { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: DUMMY_KEY, models };
    const userSettings = settingsIn(join(folder, 'settings.json'));
    const settings = { ...userSettings, retry: { enabled: false, provider: { maxRetries: 0 } } };
    makeFolder(folder);
    writeFileSync(join(folder, 'models.json'), JSON.stringify({ providers: { scripted } }));
    writeFileSync(join(folder, 'settings.json'), JSON.stringify(settings));
    return { env: { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' }, model: 'scripted/scripted' };
  },

  nativeCall(request) {
    if (request.kind === 'shell') return { tool: 'bash', args: { command: request.command } };
    const content = request.kind === 'write' ? request.text : undefined;
    return { tool: request.kind, args: { path: request.path, content } };
  },
  hostToolCall: (tool, args) => ({ tool, args }),
};

async function connect(launch: AgentLaunch): Promise<RunningAgent> {
  const { model } = launch;
  const guard = writeExtension(launch);
  const args = ['--mode', 'rpc', '--no-session', ...(model ? ['--model', model] : []), ...guard.args];
  const child = launch.start(args, {}, guard.folder);
  const events = new PiEventParser(launch.emit);
  child.listen((message) => {
    events.onMessage(message);
    if (!launch.host && wasBlocked(message)) launch.emit({ type: 'denied', id: textAt(message, 'toolCallId') });
    // Nobody is there to answer an extension's dialog.
    if (field(message, 'type') === 'extension_ui_request')
      child.send({ type: 'extension_ui_response', id: field(message, 'id'), cancelled: true });
  });
  child.send({ type: 'get_state' });
  const state = await child.until((message) => (field(message, 'command') === 'get_state' ? message : undefined));
  if (!guard.isLoaded())
    throw new AgentFailure('program', "Pi did not load Runthrough's guard, so it was not prompted.");
  const [provider, id = ''] = ['provider', 'id'].map((key) => textAt(state, 'data', 'model', key));
  if (launch.host) launch.emit({ type: 'login', login: `your login to ${provider}`, model: id });

  return {
    async prompt(text) {
      child.send({ type: 'prompt', message: text });
      // Pi reports the end of a turn before it reports a retry or compaction, so wait for one more round trip.
      let willContinue = false;
      await child.until((message) => {
        const type = textAt(message, 'type');
        if (field(message, 'success') === false && type === 'response') throw modelFailure(textAt(message, 'error'));
        if (type === 'auto_retry_start' || type === 'compaction_start') willContinue = true;
        if (type === 'agent_end' || (type === 'compaction_end' && !field(message, 'willRetry'))) {
          willContinue = false;
          child.send({ type: 'get_state' });
        }
        return (field(message, 'command') === 'get_state' && !willContinue) || undefined;
      });
      if (events.error) throw modelFailure(events.error);
    },
    interrupt: async () => events.countReply(),
  };
}

function wasBlocked(event: unknown): boolean {
  if (field(event, 'type') !== 'tool_execution_end' || field(event, 'result', 'details', 'ran')) return false;
  return !/^(Validation failed|Tool \S+ not found)/.test(textAt(event, 'result', 'content', 0, 'text'));
}

/**
 * Writes the extension that Pi loads. A guarded Pi loads no other, and starts in a `folder` of ours, because an agent
 * could write an extension, a system prompt or a prefix for Pi's shell into the project's `.pi/`.
 */
function writeExtension(launch: AgentLaunch): { args: string[]; folder?: string; isLoaded(): boolean } {
  const { host, gateway, scratch, cwd, systemPrompt = '' } = launch;
  const file = join(scratch, 'runthrough.mjs');
  if (!host || !gateway) {
    writeFileSync(file, MARK_EXECUTED_CALLS);
    return { args: ['--extension', file], isLoaded: () => true };
  }
  let isLoaded = false;
  const remote: ToolHostEndpoints = {
    headers: gateway.headers,
    hello: gateway.route('/hello', () => {
      isLoaded = true;
      return { tools: host.tools, hasShell: host.hasShell, hasHooks: Boolean(host.afterToolUse), cwd, systemPrompt };
    }),
    call: gateway.route('/call', (body) => host.call(textAt(body, 'tool'), field(body, 'args'))),
    permit: gateway.route('/permit', (request) => host.authorize(request as ToolRequest)),
    after: gateway.route('/after', (request) => host.afterToolUse?.(request as ToolRequest)),
  };
  const module = pathToFileURL(join(packageRoot(), 'dist/pi-guard.js')).href;
  const source = `import { guardFor } from ${JSON.stringify(module)};\nexport default guardFor(${JSON.stringify(remote)});\n`;
  writeFileSync(file, source, { mode: 0o600 });
  const alone = ['--no-extensions', '--no-skills', '--no-prompt-templates', '--no-themes', '--no-context-files'];
  const folder = join(scratch, 'start');
  const project = tryParseJson(launch.projectFile?.('.pi/settings.json') ?? '');
  makeFolder(join(folder, '.pi'));
  writeFileSync(join(folder, '.pi/settings.json'), JSON.stringify(project ?? {}, MODEL_SETTINGS));
  const extensions = [...providerLoader(launch.env, scratch), file].flatMap((one) => ['--extension', one]);
  return { args: [...alone, ...extensions, '--tools', piTools(host).join(',')], folder, isLoaded: () => isLoaded };
}
