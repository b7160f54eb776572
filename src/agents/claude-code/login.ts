import { join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { field, listAt, textAt } from '../../base/json.js';
import { settingsIn, settingsText } from '../settings-file.js';

/** Claude Code remembers a key that the person has approved by this many of its last characters. */
const KEY_SUFFIX = 20;
const MAX_SCRIPT_BYTES = 100_000;

/** The paths of some files in the person's own folder for Claude Code. It is empty if they have no home. */
export function inConfigFolder(env: NodeJS.ProcessEnv, ...names: string[]): string[] {
  const folder = env.CLAUDE_CONFIG_DIR ?? (env.HOME && join(env.HOME, '.claude'));
  return folder ? names.map((name) => join(folder, name)) : [];
}

/** The person's own settings. */
export const userSettingsOf = (env: NodeJS.ProcessEnv): object | undefined =>
  inConfigFolder(env, 'settings.json').map(settingsIn)[0];

/**
 * Variables that turn off an API key which the person's own Claude Code would not use. At a terminal it prefers their
 * account until they approve the key, but in print mode it would bill any key that it finds.
 */
export function withoutUnapprovedKey(env: NodeJS.ProcessEnv): { ANTHROPIC_API_KEY?: string } {
  const key = textAt(userSettingsOf(env), 'env', 'ANTHROPIC_API_KEY') || env.ANTHROPIC_API_KEY;
  const folder = env.CLAUDE_CONFIG_DIR ?? env.HOME;
  const state = key && folder ? settingsIn(join(folder, '.claude.json')) : {};
  const isApproved = listAt(state, 'customApiKeyResponses', 'approved').includes(key?.slice(-KEY_SUFFIX));
  return field(state, 'oauthAccount') && !isApproved ? { ANTHROPIC_API_KEY: '' } : {};
}

/** The variables that the person's `apiKeyHelper` names, in its command or in a script that the command names. */
export function helperVariables(env: NodeJS.ProcessEnv): string[] {
  const command = textAt(userSettingsOf(env), 'apiKeyHelper');
  const scripts = (command.match(/"[^"]+"|'[^']+'|\S+/g) ?? []).flatMap((word) => {
    const file = word.replace(/["']/g, '').replace(/^(~|\$HOME)\//, `${env.HOME}/`);
    const stats = file.startsWith('/') ? entryAt(file) : undefined;
    return stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? (settingsText(file) ?? []) : [];
  });
  return ([command, ...scripts].join('\n').match(/\b[A-Z][A-Z\d_]+\b/g) ?? []).filter((name) => name in env);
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
