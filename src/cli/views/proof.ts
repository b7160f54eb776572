import { factsOf, HEADLINES, MOST_FINDINGS, placeOf } from '../../proof/report/summary.js';
import { FINDING_KINDS, type Proof, type ProofVerdict } from '../../proof/types.js';
import { type OutputLine, quoted, styled, type TextStyle } from '../output.js';

const MARKS: Record<ProofVerdict, [mark: string, style: TextStyle]> = {
  proved: ['✓', 'green'],
  needs_review: ['?', 'yellow'],
  failed: ['✗', 'red'],
};
const OUTPUT_LINES = 9;
const WITH_OUTPUT = 5;

const oneLine = (text: string): string => text.replace(/\s+/g, ' ');
const more = (all: unknown[]): OutputLine[] =>
  all.length > MOST_FINDINGS ? [`  … and ${all.length - MOST_FINDINGS} more. --json has them all.`] : [];

/** A proof's report: its verdict, findings, figures and surviving mutants. */
export function proofLines(proof: Proof): OutputLine[] {
  const { verdict, findings, mutants, notes } = proof;
  const [mark, style] = MARKS[verdict];
  const facts = factsOf(proof);
  const width = Math.max(...facts.map(([label]) => label.length));
  const found = findings.slice(0, MOST_FINDINGS).flatMap((one, at): OutputLine[] => {
    const [sign, colour] =
      FINDING_KINDS[one.kind] === 'proved' ? (['!', 'dim'] as const) : MARKS[FINDING_KINDS[one.kind]];
    const place = one.file ? [styled('cyan', oneLine(placeOf(one))), ': '] : [];
    return [
      ['  ', styled(colour, `${sign} `), place, oneLine(one.message)],
      ...(one.output && at < WITH_OUTPUT ? quoted(one.output, '    ', OUTPUT_LINES) : []),
    ];
  });
  const survivors = mutants.survivors
    .slice(0, MOST_FINDINGS)
    .map((one): OutputLine => ['    ', styled('cyan', oneLine(placeOf(one))), ` ${one.description}`]);
  const paragraphs: OutputLine[][] = [
    [[styled(style, `${mark} `), styled('bold', HEADLINES[verdict])], ...found, ...more(findings)],
    facts.map(([label, text]): OutputLine => ['  ', styled('dim', label.padEnd(width + 2)), oneLine(text)]),
    survivors.length > 0 ? ['  No test notices when:', ...survivors, ...more(mutants.survivors)] : [],
    notes.map((note) => styled('dim', `  ${note}`)),
  ];
  return paragraphs.filter((lines) => lines.length > 0).flatMap((lines, at) => (at === 0 ? lines : ['', ...lines]));
}
