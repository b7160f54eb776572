import { looksSecret } from '../base/secrets.js';
import { MARKS } from '../runtime/origin.js';

/** What an agent program logs in to its model with. Any provider's key may be named `…_KEY`. */
const LOGIN = /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|PI|AWS|AZURE|GOOGLE|GEMINI|COPILOT|HF)_|_KEY$|^(HTTPS?|ALL)_PROXY$/i;

function isOurs(name: string): boolean {
  return name.startsWith('RUNTHROUGH_') && !Object.values<string>(MARKS).includes(name);
}

/** The user's environment, with no secret in it but a model's login and those that are `kept`. */
export function agentEnvironment(env: NodeJS.ProcessEnv, kept: string[]): NodeJS.ProcessEnv {
  const stays = ([name, value]: [string, string | undefined]): boolean =>
    !isOurs(name) && (kept.includes(name) || LOGIN.test(name) || !looksSecret(name, value));
  return Object.fromEntries(Object.entries(env).filter(stays));
}

/** The variables that the agent's commands go without. They need no login either. */
export function withheldFromCommands(env: NodeJS.ProcessEnv, kept: string[]): string[] {
  const names = new Set([...Object.keys(env), 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN']);
  const goes = (name: string): boolean =>
    isOurs(name) || (!kept.includes(name) && !/_PROXY$/i.test(name) && looksSecret(name, env[name]));
  return [...names].filter((name) => /^[A-Za-z_]\w*$/.test(name) && goes(name));
}
