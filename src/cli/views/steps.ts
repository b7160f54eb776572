import type { Result } from '../../runtime/result.js';
import { deedInWords } from '../../scenario/run/describe-step.js';
import type { Action } from '../../scenario/run/perform-step.js';
import { type Line, quoted, styled } from '../output.js';
import { storyLines } from './story.js';

/** One step of a scenario: what was done, where the ledger does not say so itself, and what came of it. */
export function stepLines({ outcome, reasons, entries }: Result, step?: Action): Line[] {
  const deed = step && deedInWords(step, outcome === 'refused');
  const told = entries.filter((entry) => !(entry.event === 'hook.delivered' && entry.hook === 'comment'));
  return [
    ...(deed ? [styled('dim', `    ${deed}`)] : []),
    ...(outcome === 'refused' ? [['  ', styled('red', '✗ '), 'Refused'], ...quoted(reasons.join('\n'), '    ')] : []),
    ...told.flatMap((entry) =>
      entry.event === 'phase.entered' ? ['', ...storyLines(entry)] : storyLines(entry, '  '),
    ),
  ];
}
