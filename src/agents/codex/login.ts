import { join } from 'node:path';
import { field, textAt } from '../../base/json.js';
import type { AgentLaunch } from '../adapter.js';
import { settingsText, tomlOf } from '../settings-file.js';
import { AgentFailure } from '../types.js';
import { AppServer } from './app-server.js';

/** Codex's app server reads neither by itself. */
const KEY_VARIABLES = ['CODEX_API_KEY', 'OPENAI_API_KEY'];

/** The variables from which the person's providers take a key or a header. */
export function providerVariables({ CODEX_HOME, HOME }: NodeJS.ProcessEnv): string[] {
  const folder = CODEX_HOME ?? (HOME && join(HOME, '.codex'));
  const providers = field(tomlOf(folder && settingsText(join(folder, 'config.toml'))), 'model_providers');
  return Object.values(Object(providers))
    .flatMap((one) => [field(one, 'env_key') ?? [], ...Object.values(Object(field(one, 'env_http_headers')))])
    .flat()
    .map(String);
}

/** A Codex that is logged in, with its settings. `describeLogin` takes the name of the thread's provider. */
interface LoggedIn {
  server: AppServer;
  settings: unknown;
  describeLogin(provider: string): string;
}

/** Starts Codex. Like Codex at a terminal, it prefers a stored login. Without one, it uses a key from the environment. */
export async function startLoggedIn(launch: AgentLaunch, args: string[], variable?: string): Promise<LoggedIn> {
  // Codex would otherwise write the key to the person's auth.json.
  const inMemory = variable ? ['-c', 'cli_auth_credentials_store="ephemeral"'] : [];
  const server = new AppServer(launch.start(['app-server', ...args, ...inMemory]));
  await server.initialize();
  if (variable) await server.request('account/login/start', { type: 'apiKey', apiKey: launch.env[variable] });
  const [account, settings] = await Promise.all([
    server.request('account/read', {}),
    server.request('config/read', { cwd: launch.cwd }),
  ]);
  const needsAccount = field(account, 'requiresOpenaiAuth');
  if (needsAccount && !field(account, 'account')) {
    const key = variable ? undefined : KEY_VARIABLES.find((name) => launch.env[name]);
    if (!key) throw new AgentFailure('setup', 'No account.');
    await server.child.close();
    return startLoggedIn(launch, args, key);
  }
  const describeLogin = (provider: string): string => {
    const key = textAt(settings, 'config', 'model_providers', provider, 'env_key') || variable;
    if (key) return `the API key from ${key}`;
    if (!needsAccount) return `the provider ${provider}`;
    return field(account, 'account', 'type') === 'chatgpt'
      ? 'your ChatGPT subscription'
      : 'the API key from "codex login"';
  };
  return { server, settings, describeLogin };
}
