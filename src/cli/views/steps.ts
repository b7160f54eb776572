import type { Result } from '../../runtime/result.js';
import { describeStep } from '../../scenario/run/describe-step.js';
import type { StepAction } from '../../scenario/run/perform-step.js';
import { type OutputLine, quoted, styled } from '../output.js';
import { entryLines } from './ledger-entry.js';

/** One step of a scenario: its action, unless the ledger entries show that, and its outcome. */
export function stepLines({ outcome, reasons, entries }: Result, step?: StepAction): OutputLine[] {
  const action = step && describeStep(step, outcome === 'refused');
  const shown = entries.filter((entry) => !(entry.event === 'hook.delivered' && entry.hook === 'comment'));
  return [
    ...(action ? [styled('dim', `    ${action}`)] : []),
    ...(outcome === 'refused' ? [['  ', styled('red', '✗ '), 'Refused'], ...quoted(reasons.join('\n'), '    ')] : []),
    ...shown.flatMap((entry) =>
      entry.event === 'phase.entered' ? ['', ...entryLines(entry)] : entryLines(entry, '  '),
    ),
  ];
}
