// What the agent was denied, so that a reviewer is offered the matching command. No decision depends on it.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFolder, readIfPresent } from '../../base/fs/files.js';
import { tryParseJson } from '../../base/json.js';
import type { RunState } from '../../engine/state.js';
import type { Denial } from '../../sandbox/types.js';
import { type Access, accessError, describeAccess } from '../../workflow/sandbox.js';

const FILE = 'denials.jsonl';
const MOST_SHOWN = 10;

export const HOW_TO_ASK = 'If the work needs it, call `ask` and say why. A reviewer can allow it, and the run goes on.';

export function logDenials(runDir: string, seq: number, denials: Denial[]): void {
  const lines = denials
    .filter((denial) => !denial.isFinal && !accessError(denial))
    .map(({ kind, target }) => `\n${JSON.stringify({ seq, kind, target })}`);
  if (lines.length > 0 && isFolder(runDir)) appendFileSync(join(runDir, FILE), lines.join(''));
}

/** The latest denials since a phase last passed, other than those that have been allowed. */
export function openDenials(runDir: string, { passedAt, allowed }: RunState): Access[] {
  const lines = readIfPresent(join(runDir, FILE))?.toString().split('\n') ?? [];
  const logged = lines.flatMap((line) => (tryParseJson(line) as (Access & { seq: number }) | undefined) ?? []);
  const open = new Map(
    logged.filter(({ seq }) => seq >= passedAt).map(({ kind, target }) => [`${kind} ${target}`, { kind, target }]),
  );
  const covers = (one: Access, { kind, target }: Access): boolean =>
    one.kind === kind && (`${target}/`.startsWith(`${one.target}/`) || `${target} `.startsWith(`${one.target} `));
  return [...open.values()].filter((denial) => !allowed.some((one) => covers(one, denial))).slice(-MOST_SHOWN);
}

/** What the agent is told after a command's own output. */
export function describeDenials(denials: Denial[], remedy = HOW_TO_ASK): string {
  const listed = (some: Denial[]): string => some.map(describeAccess).join(', ');
  const [final, open] = [denials.filter(({ isFinal }) => isFinal), denials.filter(({ isFinal }) => !isFinal)];
  return [
    ...(open.length > 0 ? [`The sandbox denied ${listed(open)}. ${remedy}`] : []),
    ...(final.length > 0
      ? [`The sandbox denied ${listed(final)}. That is closed to every command, and cannot be allowed.`]
      : []),
  ].join('\n');
}
