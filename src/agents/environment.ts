import { withoutSecrets } from '../sandbox/environment.js';

/** Variables that a program may need to reach its model. Any provider's key may be named `…_KEY`. */
const LOGIN = /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|PI|AWS|AZURE|GOOGLE|GEMINI|COPILOT|HF)_|_KEY$|^(HTTPS?|ALL)_PROXY$/i;

/** The user's environment without its secrets, except for model logins and `allowedEnv`. */
export function agentEnvironment(env: NodeJS.ProcessEnv, allowedEnv: string[]): NodeJS.ProcessEnv {
  return withoutSecrets(env, allowedEnv, LOGIN);
}
