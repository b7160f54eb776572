import { withoutSecrets } from '../sandbox/environment.js';

/** What an agent program logs in to its model with. Any provider's key may be named `…_KEY`. */
const LOGIN = /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|PI|AWS|AZURE|GOOGLE|GEMINI|COPILOT|HF)_|_KEY$|^(HTTPS?|ALL)_PROXY$/i;

/** The user's environment, with no secret in it but a model's login and those that are `kept`. */
export function agentEnvironment(env: NodeJS.ProcessEnv, allowedEnv: string[]): NodeJS.ProcessEnv {
  return withoutSecrets(env, allowedEnv, LOGIN);
}
