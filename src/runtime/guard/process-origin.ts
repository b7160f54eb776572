// Finds out whether an agent, and not a person, is behind this process.
import { join } from 'node:path';
import { entryAt, listFolder, readIfPresent, removeFile, replaceFile } from '../../base/fs/files.js';
import { isWithin, worktreeAround } from '../../base/fs/paths.js';
import { ancestors, isRunning, ownIdentity } from '../../base/process/identity.js';
import type { Project } from '../../checkout/project.js';
import { ORIGIN_VARIABLES } from '../../sandbox/environment.js';

type Starter = keyof typeof ORIGIN_VARIABLES;

/** The variables with which agent programs mark the shells that they start. */
const AGENT_SHELLS: Record<string, string> = {
  CLAUDECODE: 'Claude Code',
  CODEX_THREAD_ID: 'Codex',
  CODEX_SANDBOX: 'Codex',
  PI_CODING_AGENT: 'Pi',
  GEMINI_CLI: 'Gemini CLI',
  CURSOR_AGENT: 'Cursor',
  OPENCODE: 'OpenCode',
  AUGMENT_AGENT: 'Augment',
  AI_AGENT: 'an agent program',
};

const MCP_CLIENTS = 'mcp-clients';

/** The variable to give a process that a gate or a supervised agent starts. */
export function markAs(starter: Starter, project: Project): Record<string, string> {
  const name = ORIGIN_VARIABLES[starter];
  return { [name]: [project.env[name], project.home].filter(Boolean).join('\n') };
}

/** Ancestors count too, so that clearing the variable does not hide it. */
export function wasStartedBy(starter: Starter, project: Project): boolean {
  const envs = [process.env, ...ancestors().map(({ env }) => env)];
  return envs.some((env) => env[ORIGIN_VARIABLES[starter]]?.split('\n').includes(project.home));
}

/** Names the gate or the supervised agent of this project that started this process, if one did. */
export function supervisedOrigin(project: Project): string | undefined {
  if (wasStartedBy('gate', project)) return "a process that one of this project's gates started";
  return wasStartedBy('agent', project) ? 'a process that a supervised agent started' : undefined;
}

/** As `supervisedOrigin`, for any agent that works in the project. */
export function agentOrigin(project: Project): string | undefined {
  return supervisedOrigin(project) ?? agentShell(project) ?? mcpClient(project);
}

/** The reason for refusing a reviewer's command that came from an agent. */
export function notFromAgent(origin: string): string {
  return `A reviewer's command cannot come from ${origin}. Only a person can give it, from a terminal of their own or the review page.`;
}

/** A marked process counts only if it works in this project, so an agent can still run tests that approve in projects of their own. */
function agentShell({ home, env }: Project): string | undefined {
  const isHere = (cwd: string): boolean => isWithin(home, cwd) || worktreeAround(cwd)?.root === home;
  for (const one of [{ env, cwd: process.cwd() }, ...ancestors()]) {
    const name = Object.keys(AGENT_SHELLS).find((variable) => one.env[variable]);
    if (name && one.cwd !== undefined && isHere(one.cwd)) return `a shell of ${AGENT_SHELLS[name]} (${name} is set)`;
  }
  return undefined;
}

function mcpClient({ stateDir }: Project): string | undefined {
  const folder = join(stateDir, MCP_CLIENTS);
  if (!entryAt(folder)) return undefined;
  const clients = listFolder(folder)
    .filter(({ name: server }) => isRunning(server))
    .map(({ name }) => readIfPresent(join(folder, name))?.toString());
  const isUnder = ancestors().some(({ identity }) => clients.includes(identity));
  return isUnder ? 'a process that a connected MCP client started' : undefined;
}

/** Records the program that started this MCP server, until the result is called or this process ends. */
export function registerMcpClient({ stateDir }: Project): () => void {
  const folder = join(stateDir, MCP_CLIENTS);
  for (const { name } of listFolder(folder)) if (isRunning(name) === false) removeFile(join(folder, name));
  // npx and "sh -c" only pass the server's command on.
  const client = ancestors().find(
    ({ argv }) => !/^\S*\b(npm|npx|pnpm|yarn|bunx?|\w*sh)\b.*\bmcp\b/.test(argv.join(' ')),
  );
  const file = join(folder, ownIdentity());
  if (client) replaceFile(file, client.identity);
  return () => removeFile(file);
}
