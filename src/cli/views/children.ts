import { firstLine } from '../../base/text/printable.js';
import type { ChildSummary } from '../../runtime/facts/child-summaries.js';
import type { RunListing } from '../../runtime/views/listing.js';
import { type OutputLine, styled, type TextStyle } from '../output.js';

/** The colour of each status. */
export const STATUS_STYLES: Record<RunListing['status'] | ChildSummary['status'], TextStyle> = {
  queued: 'dim',
  working: 'cyan',
  awaiting_review: 'yellow',
  awaiting_input: 'yellow',
  halted: 'red',
  complete: 'green',
  cancelled: 'dim',
  damaged: 'red',
  newer: 'red',
};

/** In a longer list, children that have finished or are queued are only counted. */
const MOST_LISTED = 12;

/** A line for each child, with its own children below it. */
export function childLines(children: ChildSummary[], indent: string): OutputLine[] {
  const isCounted = ({ status }: ChildSummary): boolean =>
    children.length > MOST_LISTED && (status === 'complete' || status === 'queued');
  const listed = children.filter((child) => !isCounted(child));
  const width = Math.max(0, ...listed.map(({ id }) => id.length));
  const counts = (['complete', 'queued'] as const).flatMap((status) => {
    const { length } = children.filter((child) => isCounted(child) && child.status === status);
    return length > 0 ? `${length} ${status}` : [];
  });
  const lines = listed.flatMap(({ id, status, phase, item, stopped, children: own = [] }): OutputLine[] => [
    [
      `${indent}${id.padEnd(width)}  `,
      stopped ? styled('red', 'stopped') : styled(STATUS_STYLES[status], status),
      phase && status !== 'complete' ? `, at ${phase}` : '',
      item ? styled('dim', `  ${firstLine(item, 60)}`) : '',
    ],
    ...childLines(status === 'complete' ? [] : own, `${indent}  `),
  ]);
  return counts.length > 0 ? [...lines, styled('dim', `${indent}${counts.join(', ')}`)] : lines;
}
