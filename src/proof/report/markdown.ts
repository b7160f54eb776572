import { escapeMentions, fenced } from '../../base/text/markdown.js';
import { printable } from '../../base/text/printable.js';
import type { Proof, ProofFinding } from '../types.js';
import { factsOf, HEADLINES, MOST_FINDINGS, placeOf } from './summary.js';

/** Names and code come from the agent, and must stay text. */
export const plain = (text: string): string =>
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

const at = (place: Pick<ProofFinding, 'file' | 'line'>): string => (place.file ? `${plain(placeOf(place))}: ` : '');

/** With no heading. `withOutput` adds what the tests printed, which may hold anything that they saw. */
export function proofAsMarkdown(proof: Proof, withOutput = true): string {
  const { verdict, findings, mutants, notes } = proof;
  const finding = (one: ProofFinding): string =>
    `${at(one)}${plain(one.message)}${withOutput && one.output ? `\n\n${fenced(one.output.split('\n').slice(0, 12).join('\n'))}` : ''}`;
  return [
    `**${HEADLINES[verdict]}.**`,
    listed(findings, finding),
    factsOf(proof).length > 0 &&
      `What ran:\n\n${listed(factsOf(proof), ([label, text]) => `${label}: ${plain(text)}`)}`,
    mutants.survivors.length > 0 &&
      `No test notices when:\n\n${listed(mutants.survivors, (one) => `${at(one)}${plain(one.description)}`)}`,
    ...notes.map(plain),
  ]
    .filter(Boolean)
    .join('\n\n');
}
