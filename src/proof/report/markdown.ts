import { escapeMentions, fenced } from '../../base/text/markdown.js';
import { printable } from '../../base/text/printable.js';
import type { Proof, ProofFinding } from '../types.js';
import { factsOf, HEADLINES, MOST_FINDINGS, placeOf } from './summary.js';

/** Escapes text for Markdown. Test names and code come from the agent, and must not become markup or mentions. */
export const escapeMarkdown = (text: string): string =>
  escapeMentions(printable(text).replace(/\s+/g, ' ')).replace(
    /[\\`*[\]<|~&$]|(?<![\p{L}\d])_|_(?![\p{L}\d])|(?<=https?):|(?<=www)\./gu,
    '\\$&',
  );

function listed<T>(items: T[], describe: (item: T) => string): string {
  const more = items.length > MOST_FINDINGS ? [`… and ${items.length - MOST_FINDINGS} more`] : [];
  return [...items.slice(0, MOST_FINDINGS).map(describe), ...more]
    .map((item) => `- ${item.replaceAll('\n', '\n  ')}`)
    .join('\n');
}

const at = (place: Pick<ProofFinding, 'file' | 'line'>): string =>
  place.file ? `${escapeMarkdown(placeOf(place))}: ` : '';

/** Renders findings as a list. */
export function findingsAsMarkdown(findings: ProofFinding[], withOutput: boolean): string {
  const outputOf = ({ output }: ProofFinding): string =>
    withOutput && output ? `\n\n${fenced(output.split('\n').slice(0, 12).join('\n'))}` : '';
  return listed(findings, (one) => `${at(one)}${escapeMarkdown(one.message)}${outputOf(one)}`);
}

/** Renders a proof, with no heading. `withOutput` adds what the tests printed, which may hold anything they saw. */
export function proofAsMarkdown(proof: Proof, withOutput = true): string {
  const { verdict, findings, mutants, notes } = proof;
  return [
    `**${HEADLINES[verdict]}.**`,
    findingsAsMarkdown(findings, withOutput),
    factsOf(proof).length > 0 &&
      `What ran:\n\n${listed(factsOf(proof), ([label, text]) => `${label}: ${escapeMarkdown(text)}`)}`,
    mutants.survivors.length > 0 &&
      `No test notices when:\n\n${listed(mutants.survivors, (one) => `${at(one)}${escapeMarkdown(one.description)}`)}`,
    ...notes.map(escapeMarkdown),
  ]
    .filter(Boolean)
    .join('\n\n');
}
