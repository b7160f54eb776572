import { looksSecret } from '../base/secrets.js';
import { isOwnSetting } from '../sandbox/environment.js';

/** What an agent program logs in to its model with. Any provider's key may be named `…_KEY`. */
const LOGIN = /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|PI|AWS|AZURE|GOOGLE|GEMINI|COPILOT|HF)_|_KEY$|^(HTTPS?|ALL)_PROXY$/i;

/** The user's environment, with no secret in it but a model's login and those that are `kept`. */
export function agentEnvironment(env: NodeJS.ProcessEnv, kept: string[]): NodeJS.ProcessEnv {
  const stays = ([name, value]: [string, string | undefined]): boolean =>
    !isOwnSetting(name) && (kept.includes(name) || LOGIN.test(name) || !looksSecret(name, value));
  return Object.fromEntries(Object.entries(env).filter(stays));
}
