import { findInstalled, installCommand } from '../../agents/locate.js';
import { ADAPTERS, otherPackages } from '../../agents/registry.js';
import { adapterFor, choiceFor } from '../../agents/resolve-agent.js';
import { which } from '../../base/process/which.js';
import type { AgentSettings } from '../../workflow/settings/agent-settings.js';
import { type Diagnosis, examine, found } from './diagnosis.js';

/** Looks for each agent program, and starts none. Only one that the project has chosen can be a problem. */
export async function examineAgents(
  root: string,
  env: NodeJS.ProcessEnv,
  settings?: AgentSettings,
): Promise<Diagnosis[]> {
  const choices = settings
    ? ['agent', ...Object.keys(settings.roles)].map((role) => choiceFor(role, root, settings))
    : [];
  const all: Diagnosis[] = [];
  const chosen = choices.flatMap(({ agent, path }) => (agent ? { program: adapterFor(agent), path } : []));
  const programs = new Map([...ADAPTERS, ...chosen.map(({ program }) => program)].map((one) => [one.name, one]));
  for (const program of programs.values()) {
    const paths = new Set(chosen.filter((one) => one.program.name === program.name).map(({ path }) => path));
    const isChosen = paths.size > 0;
    for (const path of isChosen ? paths : [undefined]) {
      const diagnoses = await examine(program.name, () => {
        if (!isChosen && !which(program.command, env))
          return [found('absent', `Not on PATH. To use it: ${installCommand(program)}`)];
        const { file, version } = findInstalled(program, { path, env, others: otherPackages(program) });
        if (!program.package) return [found('ok', `${file}, over ACP`)];
        return [found('ok', version ? `${version}, at ${file}` : `${file}; "run" will ask it for its version`)];
      });
      for (const one of diagnoses)
        all.push(one.status === 'problem' && !isChosen ? { ...one, status: 'warning' } : one);
    }
  }
  if (all.every(({ status }) => status === 'absent'))
    all.push({ subject: 'agent', ...found('warning', '"test" needs no agent program, but "run" needs one of these.') });
  return all;
}
