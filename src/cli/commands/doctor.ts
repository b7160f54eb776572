import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { displayPath, PROJECT_FILE, projectRoot } from '../../base/fs/paths.js';
import { withTrustedPath } from '../../base/process/which.js';
import { plural } from '../../base/text/plural.js';
import { projectAgentSettings } from '../../workflow/load/project-file.js';
import type { AgentSettings } from '../../workflow/settings/agent-settings.js';
import { examineAgents } from '../doctor/agents.js';
import { type Diagnosis, examine, found, type HealthStatus } from '../doctor/diagnosis.js';
import { examineMachine } from '../doctor/machine.js';
import { examineProject } from '../doctor/project.js';
import { examineSandbox } from '../doctor/sandbox.js';
import { EXIT, type Invocation } from '../invocation.js';
import { type OutputLine, styled } from '../output.js';

const MARKS: Record<HealthStatus, OutputLine> = {
  ok: styled('green', '✓ '),
  absent: styled('dim', '- '),
  warning: styled('yellow', '! '),
  problem: styled('red', '✗ '),
};

/** Checks the machine and the project. It fails if it finds a problem. */
export async function doctor({ out }: Invocation<'doctor'>): Promise<number> {
  const [root, env] = [projectRoot('.'), process.env];
  const file = join(root, PROJECT_FILE);
  let agentSettings: AgentSettings | undefined;
  const settings = await examine('settings', () => {
    agentSettings = projectAgentSettings(root);
    return [
      existsSync(file) ? found('ok', displayPath(file)) : found('absent', `No ${PROJECT_FILE}, so defaults apply.`),
    ];
  });
  const all = [
    ...(await examineMachine(root, env)),
    ...(await examineAgents(root, withTrustedPath(env, root), agentSettings)),
    ...settings,
    ...(await examineSandbox(root, env)),
    ...(await examineProject(root, env)),
  ];
  // Each workflow that is loaded repeats any error in the settings, so duplicates are dropped.
  const checks = all.filter(
    (one, index) => one.status !== 'problem' || all.findIndex(({ message }) => message === one.message) === index,
  );
  const count = (status: HealthStatus): number => checks.filter((one) => one.status === status).length;
  const ok = count('problem') === 0;
  out.data({ ok, checks });
  out.print([...table(checks), '', `${plural(count('problem'), 'problem')}, ${plural(count('warning'), 'warning')}.`]);
  return ok ? EXIT.done : EXIT.failed;
}

function table(checks: Diagnosis[]): OutputLine[] {
  const width = Math.max(...checks.map(({ subject }) => subject.length)) + 2;
  return checks.map(({ subject, status, message }) => {
    const text = message.replaceAll('\n', `\n  ${' '.repeat(width)}`);
    return [MARKS[status], subject.padEnd(width), status === 'absent' ? styled('dim', text) : text];
  });
}
