// What the agent was denied, so that a reviewer is offered the matching command. No decision depends on it.

import { join } from 'node:path';
import { appendJsonLine, readJsonLines } from '../../base/fs/files.js';
import type { RunState } from '../../engine/state.js';
import type { DeniedAccess } from '../../sandbox/types.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { type Access, accessError, describeAccess } from '../../workflow/sandbox.js';

const MOST_SHOWN = 10;

/** What the agent is told after a denial that a reviewer could lift. */
export const HOW_TO_ASK = 'If the work needs it, call `ask` and say why. A reviewer can allow it, and the run goes on.';

/** Logs those of the denials that a reviewer could allow. */
export function logDenials(runDir: string | undefined, seq: number, denials: DeniedAccess[]): void {
  if (runDir === undefined) return;
  for (const { kind, target } of denials.filter((denial) => !denial.isFinal && !accessError(denial)))
    appendJsonLine(join(runDir, LOCAL_FILES.denials), { seq, kind, target });
}

/** The latest denials since a phase last passed, other than those that have been allowed. */
export function openDenials(runDir: string, { passedAt, allowed }: RunState): Access[] {
  const logged = readJsonLines(join(runDir, LOCAL_FILES.denials)) as (Access & { seq: number })[];
  const open = new Map(
    logged.filter(({ seq }) => seq >= passedAt).map(({ kind, target }) => [`${kind} ${target}`, { kind, target }]),
  );
  const covers = (one: Access, { kind, target }: Access): boolean =>
    one.kind === kind && (`${target}/`.startsWith(`${one.target}/`) || `${target} `.startsWith(`${one.target} `));
  return [...open.values()].filter((denial) => !allowed.some((one) => covers(one, denial))).slice(-MOST_SHOWN);
}

/** What the agent is told after a command's own output. */
export function describeDenials(denials: DeniedAccess[], remedy = HOW_TO_ASK): string {
  const listed = (some: DeniedAccess[]): string => some.map(describeAccess).join(', ');
  const [final, open] = [denials.filter(({ isFinal }) => isFinal), denials.filter(({ isFinal }) => !isFinal)];
  return [
    ...(open.length > 0 ? [`The sandbox denied ${listed(open)}. ${remedy}`] : []),
    ...(final.length > 0
      ? [`The sandbox denied ${listed(final)}. That is closed to every command, and cannot be allowed.`]
      : []),
  ].join('\n');
}
