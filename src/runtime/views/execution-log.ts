import { firstLine, printable } from '../../base/text/printable.js';
import type { SecretMasker } from '../../base/text/secrets.js';
import { type Entry, isTransition, withoutPrivate } from '../../engine/entries.js';
import { isPrivatePhase } from '../../workflow/privacy.js';
import { phaseOf, type Workflow } from '../../workflow/workflow.js';
import { describeEntry } from './describe-entry.js';

/** The start of every execution log. */
export const LOG_HEADER = `# Execution log

Runthrough derives this file from the run's ledger, and writes it again if it is changed.

| Seq | Time | Event | Phase | What happened |
| --- | --- | --- | --- | --- |
`;

/** A table row for each transition among these entries. The log is committed, so secrets are masked. */
export function logRows(workflow: Workflow, entries: Entry[], mask: SecretMasker): string {
  const row = (entry: Entry): string => {
    const { line, details } = describeEntry(forEveryRole(workflow, entry));
    const said = mask(line) + (details.length > 0 ? `. ${firstLine(mask(details.join('\n')), 200)}` : '');
    return `| ${entry.seq} | ${entry.at} | ${entry.event} | ${entry.phase ?? ''} | ${cell(said)} |\n`;
  };
  return entries.filter(isTransition).map(row).join('');
}

function forEveryRole(workflow: Workflow, entry: Entry): Entry {
  if (entry.event !== 'phase.approved' && entry.event !== 'phase.skipped' && entry.event !== 'review.approved')
    return withoutPrivate(entry);
  return isPrivatePhase(phaseOf(workflow, entry.phase)) ? { ...entry, note: undefined } : entry;
}

/** Text that stays text in a Markdown table. */
function cell(text: string): string {
  return printable(text)
    .replace(/\s+/g, ' ')
    .replace(/[\\|<>[\]`*&~]/g, '\\$&');
}
