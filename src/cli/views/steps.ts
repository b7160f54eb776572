import { firstLine } from '../../base/printable.js';
import type { Result } from '../../runtime/result.js';
import type { Action } from '../../scenario/perform.js';
import { type Line, quoted, styled } from '../output.js';
import { storyLines } from './story.js';

/** One step of a scenario: what was done, where the ledger does not say so itself, and what came of it. */
export function stepLines({ outcome, reasons, entries }: Result, step?: Action): Line[] {
  const deed = step && deedOf(step, outcome === 'refused');
  const told = entries.filter((entry) => !(entry.event === 'hook.delivered' && entry.hook === 'comment'));
  return [
    ...(deed ? [styled('dim', `    ${deed}`)] : []),
    ...(outcome === 'refused' ? [['  ', styled('red', '✗ '), 'Refused'], ...quoted(reasons.join('\n'), '    ')] : []),
    ...told.flatMap((entry) =>
      entry.event === 'phase.entered' ? ['', ...storyLines(entry)] : storyLines(entry, '  '),
    ),
  ];
}

function deedOf({ kind, value }: Action, wasRefused: boolean): string | undefined {
  switch (kind) {
    case 'emit':
      return `The agent ${wasRefused ? 'tries to write' : 'writes'} ${value.artifact ?? value.path}`;
    case 'complete':
      return 'The agent says that it is done';
    case 'comment':
      return `${value.author ?? 'A reviewer'} comments: ${firstLine(value.body, 100)}`;
    case 'edit':
    case 'remove':
      return `Behind the ${value.by ? 'guard' : 'engine'}'s back, ${value.artifact ?? value.path} is ${kind === 'edit' ? 'written' : 'removed'}`;
    case 'command':
      return `From now on, the command ${value.name} ${value.error ?? `exits ${value.exit}`}`;
    case 'tracker':
      return `The tracker is ${value}`;
    case 'restart':
      return 'Runthrough restarts';
    default:
      return wasRefused ? `Someone tries ${kind === 'call' ? value.tool : kind}` : undefined;
  }
}
