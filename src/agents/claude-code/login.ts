import { join } from 'node:path';
import { field, listAt, textAt } from '../../base/json.js';
import { shellWord } from '../../input/shell-line.js';
import { CLAUDE_SETTINGS, filesNamedBy, LOGIN_COMMANDS } from '../../sandbox/deny-rules.js';
import { agentEnvironment } from '../environment.js';
import { settingsIn, variablesNamedIn } from '../settings-file.js';

/** Claude Code remembers a key that the person has approved by this many of its last characters. */
const KEY_SUFFIX = 20;
const MODEL_SETTINGS = ['model', 'effortLevel', 'modelOverrides'];
/** Of a project's `env`, only these reach the program. Others, such as PATH, could lead it to a file that an agent wrote. */
const PROVIDER_VARIABLE =
  /^(ANTHROPIC|AWS|GOOGLE|VERTEX|CLOUD_ML)_|^CLAUDE_CODE_(USE_|SKIP_\w+_AUTH|OAUTH_|API_KEY_|SUBAGENT_MODEL|MAX_OUTPUT)/;

/** The paths of some files in the person's own folder for Claude Code. It is empty if they have no home. */
export function inConfigFolder(env: NodeJS.ProcessEnv, ...names: string[]): string[] {
  const folder = env.CLAUDE_CONFIG_DIR ?? (env.HOME && join(env.HOME, '.claude'));
  return folder ? names.map((name) => join(folder, name)) : [];
}

/** The person's own settings, and then the project's shared and local ones. Each overrides those before it. */
function layersOf(env: NodeJS.ProcessEnv, projectHome?: string): [user: object, ...project: object[]] {
  const [user = {}] = inConfigFolder(env, 'settings.json').map(settingsIn);
  return [user, ...(projectHome ? CLAUDE_SETTINGS.map((name) => settingsIn(join(projectHome, name))) : [])];
}

const valueIn = (layers: object[], key: string): unknown =>
  layers.map((layer) => field(layer, key)).findLast((value) => value !== undefined);

/** The variables that the commands for the login name, themselves or in their scripts. */
export function helperVariables(
  env: NodeJS.ProcessEnv,
  projectHome = '/',
  layers = layersOf(env, projectHome),
): string[] {
  const commands = LOGIN_COMMANDS.map((key) => String(valueIn(layers, key) ?? '')).join('\n');
  return variablesNamedIn(filesNamedBy(commands, projectHome, env), commands);
}

/** What a guarded Claude Code keeps of the person's settings: the login, the model and the deny rules. */
export function inheritedSettings(
  env: NodeJS.ProcessEnv,
  allowedEnv: string[],
  projectHome?: string,
): { settings: object; env: NodeJS.ProcessEnv; deny: unknown[] } {
  const layers = layersOf(env, projectHome);
  const [user, ...project] = layers;
  const named = helperVariables(env, projectHome, layers);
  const fromProject = project
    .flatMap((layer) => Object.entries<string>(Object(field(layer, 'env'))))
    .filter(([name]) => PROVIDER_VARIABLE.test(name) || (named.includes(name) && name !== 'PATH'));
  const own = {
    ...agentEnvironment(Object(field(user, 'env')), [...allowedEnv, ...named]),
    ...Object.fromEntries(fromProject),
  };
  // A relative path must lead to the person's own checkout, and not to the agent's.
  const commands = LOGIN_COMMANDS.flatMap((key) => {
    const command = valueIn(layers, key);
    return command ? [[key, projectHome ? `cd ${shellWord(projectHome)} && ${command}` : command]] : [];
  });
  return {
    settings: Object.fromEntries([...MODEL_SETTINGS.map((key) => [key, valueIn(layers, key)]), ...commands]),
    env: { ...own, ...(isKeyUnapproved({ ...env, ...own }) && { ANTHROPIC_API_KEY: '' }) },
    // The guard applies Bash rules to the model's command. Claude Code would apply them to the relay client instead.
    deny: [
      ...listAt(user, 'permissions', 'deny').filter((rule) => !String(rule).startsWith('Bash(')),
      ...project
        .flatMap((layer) => listAt(layer, 'permissions', 'deny'))
        .filter((rule) => /^(Agent|Task)\b/.test(String(rule))),
    ],
  };
}

/** At a terminal, Claude Code prefers an account until the person approves the key. In print mode it would bill any key. */
function isKeyUnapproved(env: NodeJS.ProcessEnv): boolean {
  const key = env.ANTHROPIC_API_KEY;
  const folder = env.CLAUDE_CONFIG_DIR ?? env.HOME;
  const state = key && folder ? settingsIn(join(folder, '.claude.json')) : {};
  const isListed = (list: string): boolean =>
    listAt(state, 'customApiKeyResponses', list).includes(key?.slice(-KEY_SUFFIX));
  return (Boolean(field(state, 'oauthAccount')) || isListed('rejected')) && !isListed('approved');
}

/** Describes the `account` that Claude Code reports. */
export function describeLogin(account: unknown): string {
  const [provider, key, token, plan] = ['apiProvider', 'apiKeySource', 'tokenSource', 'subscriptionType'].map((name) =>
    textAt(account, name).replace(/^(none|firstParty)$/, ''),
  );
  if (provider) return `your login to ${provider}`;
  if (key) return `the API key from ${key}`;
  return plan ? `your ${plan} subscription` : token ? `the token from ${token}` : 'no login';
}
