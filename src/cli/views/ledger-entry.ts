import type { Entry, EventName } from '../../engine/entries.js';
import { describeChannel, describeEntry } from '../../runtime/views/describe-entry.js';
import { type OutputLine, quoted, styled, type TextStyle } from '../output.js';

const MARKS: Partial<Record<EventName, [mark: string, style: TextStyle]>> = {
  'run.completed': ['✓', 'green'],
  'run.halted': ['■', 'red'],
  'run.cancelled': ['■', 'red'],
  'phase.entered': ['▸', 'cyan'],
  'child.finished': ['✓', 'green'],
  'phase.reopened': ['↩', 'yellow'],
  'phase.approved': ['✓', 'green'],
  'phase.skipped': ['-', 'dim'],
  'gate.blocked': ['✗', 'red'],
  'review.requested': ['?', 'yellow'],
  'review.changes_requested': ['✗', 'red'],
  'widget.presented': ['?', 'yellow'],
  'session.awaiting_input': ['?', 'yellow'],
  'guard.violated': ['!', 'red'],
  'hook.degraded': ['!', 'yellow'],
};

/** A ledger entry as one line, with any quoted text below it. `margin` goes before the line. */
export function entryLines(entry: Entry, margin = ''): OutputLine[] {
  const { line, details } = describeEntry(entry);
  const [mark, style] = MARKS[entry.event] ?? ['·', 'dim'];
  const sentence = line.replaceAll('\n', ' ');
  const channel = entry.channel && entry.channel !== 'terminal' ? `, ${describeChannel(entry.channel)}` : '';
  const isMilestone = entry.event === 'phase.entered' || entry.event === 'run.completed';
  return [
    [
      styled('dim', margin),
      styled(style, `${mark} `),
      isMilestone ? styled('bold', sentence) : sentence,
      styled('dim', channel),
    ],
    ...details.flatMap((detail) => quoted(detail, ' '.repeat(margin.length + 2))),
  ];
}
