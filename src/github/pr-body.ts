import { fenced } from '../base/text/markdown.js';
import { commandEvidence } from '../engine/rules/locks.js';
import { phaseState } from '../engine/state.js';
import { maskerOf } from '../runtime/guard/project-access.js';
import { sandboxSettingsOf } from '../runtime/guard/scope.js';
import type { RunHandle } from '../runtime/run-handle.js';
import { describeChannel } from '../runtime/views/describe-entry.js';
import { shortened } from './shorten.js';

/** Text for a table cell. It is formatted as code, so that it mentions nobody. */
const code = (text: string): string =>
  `\`${text
    .replace(/[`|\s]+/g, ' ')
    .trim()
    .slice(0, 100)}\``;
const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** The body of a run's pull request: the evidence for its change, with nothing private. */
export async function prBody(handle: RunHandle): Promise<string> {
  const { run, facts } = await handle.view();
  const { workflow, state } = run;
  const entries = await handle.entriesSince(0);
  const mask = await maskerOf(handle.project);
  const skips = {
    tier: `Skipped at tier ${code(state.tier ?? '')}`,
    reviewer: 'Skipped by a reviewer',
    when: 'Skipped, as it did not apply',
  };
  const phases = workflow.phases.map(({ id }) => {
    const { approval, skipped } = phaseState(state, id);
    const times = (event: string): string =>
      String(entries.filter((entry) => entry.event === event && entry.phase === id).length || '');
    const unfinished = id === state.phase ? `**${state.status.replace('_', ' ')}**` : 'Not reached';
    const channel = entries.findLast((entry) => entry.event === 'phase.approved' && entry.phase === id)?.channel;
    const passed =
      approval &&
      (approval.auto
        ? 'Passed its gate, with no review'
        : `Approved by ${[...(approval.alsoBy ?? []), approval.by ?? ''].map(code).join(' and ')}${channel ? `, ${describeChannel(channel)}` : ''}`);
    const outcome = passed ?? (skipped ? skips[skipped] : unfinished);
    return [code(id), outcome, times('gate.blocked'), times('phase.reopened')];
  });
  const checks = (await facts.ask(() => commandEvidence({ ...run, facts }))).map(({ command, phase, exit, stale }) => [
    code(command),
    code(phase),
    `Exited ${exit}${stale ? ', but files have changed since' : ''}`,
  ]);
  const issue = state.ticket ? ` It is for ${state.ticket.repository}#${state.ticket.number}.` : '';
  const { isOff } = await sandboxSettingsOf(run, handle.project);
  const sandbox = state.allowed.map(({ kind, target }) => `A reviewer allowed ${code(`--${kind} ${target}`)}.`);
  if (isOff)
    sandbox.unshift("**The sandbox was off**, so the agent's code ran with the rights of the person who started it.");
  const parts = [
    `The run ${code(state.id)} of ${code(workflow.name)} is **${state.status.replace('_', ' ')}**.${issue}`,
    `## Phases\n\n${table(['Phase', 'Outcome', 'Times blocked', 'Times reopened'], phases)}`,
    ...(checks.length > 0 ? [`## Checks\n\n${table(['Command', 'Phase', 'Result'], checks)}`] : []),
    ...(await facts.host.passages('published', [])).map(({ title, body }) => `## ${title}\n\n${mask(body)}`),
    ...(sandbox.length > 0 ? [`## Sandbox\n\n${sandbox.join('\n\n')}`] : []),
    `## Task\n\n${fenced(mask(state.task))}`,
  ];
  return shortened(parts.join('\n\n'), `See \`runthrough log ${state.id}\`.`);
}
