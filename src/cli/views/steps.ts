import type { Result } from '../../runtime/result.js';
import { describeStep } from '../../scenario/run/describe-step.js';
import type { StepAction } from '../../scenario/run/perform-step.js';
import { type Line, quoted, styled } from '../output.js';
import { entryLines } from './story.js';

/** One step of a scenario: what was done, where the ledger does not say so itself, and what came of it. */
export function stepLines({ outcome, reasons, entries }: Result, step?: StepAction): Line[] {
  const deed = step && describeStep(step, outcome === 'refused');
  const told = entries.filter((entry) => !(entry.event === 'hook.delivered' && entry.hook === 'comment'));
  return [
    ...(deed ? [styled('dim', `    ${deed}`)] : []),
    ...(outcome === 'refused' ? [['  ', styled('red', '✗ '), 'Refused'], ...quoted(reasons.join('\n'), '    ')] : []),
    ...told.flatMap((entry) =>
      entry.event === 'phase.entered' ? ['', ...entryLines(entry)] : entryLines(entry, '  '),
    ),
  ];
}
