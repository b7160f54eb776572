import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { withTrustedPath } from '../base/process/which.js';
import {
  type AcpSettings,
  AGENT_NAMES,
  type AgentChoice,
  type AgentSettings,
} from '../workflow/settings/agent-settings.js';
import { lookUp } from '../workflow/workflow.js';
import { acpAdapter } from './acp/adapter.js';
import { opencode } from './acp/opencode.js';
import type { AgentAdapter } from './adapter.js';
import { agentEnvironment } from './environment.js';
import { adapterNamed, createAgent } from './registry.js';
import { type Agent, AgentFailure } from './types.js';

/** Finds the agent for a role. Throws AgentFailure if there is none, or it is not ready. */
export type AgentResolver = (role: string) => Promise<Agent>;

interface Preference {
  agent?: string | AcpSettings;
  model?: string;
  /** Relative to the current folder. */
  path?: string;
}

/** Resolves roles to the user's installed programs, which use the user's own login. */
export function agentResolver(
  root: string,
  settings: AgentSettings,
  preferred: Preference,
  env: NodeJS.ProcessEnv,
): AgentResolver {
  if (preferred.agent !== undefined) adapterFor(preferred.agent);
  return async (role) => {
    const { agent, model, path } = choiceFor(role, root, settings, preferred);
    if (agent === undefined) {
      const remedy = `Give --agent, or set "agent" in runthrough.yaml, to one of: ${AGENT_NAMES.join(', ')}.`;
      throw new AgentFailure('setup', `No agent program is chosen. ${remedy}`);
    }
    const adapter = adapterFor(agent);
    const allowed = [...settings.agent_env, ...(adapter.loginVariables?.(env, root) ?? [])];
    const agentEnv = withTrustedPath(agentEnvironment(env, allowed), root);
    return createAgent(adapter, { path, model, env: agentEnv });
  };
}

/** The adapter for a value of `agent`. */
export function adapterFor(agent: string | AcpSettings): AgentAdapter {
  if (typeof agent === 'string') return adapterNamed(agent);
  return basename(agent.acp[0] ?? '') === 'opencode' ? opencode(agent) : acpAdapter(agent);
}

/** The role's choice, else `preferred`, else the project's. A model or path applies only to its own program. */
export function choiceFor(role: string, root: string, settings: AgentSettings, preferred: Preference = {}): Preference {
  const fromRoot = (path: string): string => resolve(root, path.startsWith('~/') ? homedir() + path.slice(1) : path);
  const read = ({ agent, model, agent_path }: AgentChoice = {}): Preference => {
    const path = agent_path ?? (typeof agent === 'object' && agent.acp[0]?.includes('/') ? agent.acp[0] : undefined);
    return { agent, model, path: path && fromRoot(path) };
  };
  const layers = [read(settings), preferred, read(lookUp(settings.roles, role))];
  if (role === 'agent') layers.push(preferred);
  return layers.reduce((below, above) => {
    const base = above.agent === undefined || (below.agent ?? above.agent) === above.agent ? below : {};
    return { agent: above.agent ?? base.agent, model: above.model ?? base.model, path: above.path ?? base.path };
  });
}
