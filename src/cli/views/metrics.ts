import { dirname } from 'node:path';
import type { GeneratedScenario } from '../../analysis/generate/walk-writer.js';
import type { MutationReport } from '../../analysis/mutation/mutation.js';
import { displayPath } from '../../base/fs/paths.js';
import { describeLocation, type SourceLocation } from '../../input/problems.js';
import type { CoverageTotals } from '../../scenario/reporters/coverage.js';
import { type OutputLine, styled } from '../output.js';

/** A percentage, rounded down so that only a full score shows as 100%. */
export function percent(part: number, whole: number): string {
  return `${whole === 0 ? 100 : Math.floor((1000 * part) / whole) / 10}%`;
}

function listed(heading: string, items: [SourceLocation, string][]): OutputLine[] {
  const rows = items.map(
    ([place, text]): OutputLine => ['  ', styled('dim', `${describeLocation(place)}: `), text.replaceAll('\n', '\\n')],
  );
  return items.length > 0 ? [styled('bold', heading), ...rows] : [];
}

/** The coverage score, after a list of what no scenario reaches. */
export function coverageLines({ total, reached, missing }: CoverageTotals): OutputLine[] {
  const unreached = missing.map((goal): [SourceLocation, string] => [goal, goal.what]);
  const score = `Coverage: ${reached} of ${total} reached (${percent(reached, total)})`;
  return ['', ...listed('No scenario reaches', unreached), styled(reached < total ? 'yellow' : 'green', score)];
}

/** The mutation score, after a list of the survivors. */
export function mutationLines(
  { total, killed, survivors, equivalent, unloadable, uncounted }: MutationReport,
  isVerbose = false,
): OutputLine[] {
  const caveat = ' (the bound stopped the explorer, so it may behave the same)';
  return [
    '',
    ...listed('Not counted', isVerbose ? uncounted.map((one) => [one, `${one.fate}: ${one.change}`]) : []),
    ...listed(
      'Survivors',
      survivors.map((one) => [one, `${one.meaning}${one.undecided ? caveat : ''}`]),
    ),
    [
      styled(killed < total ? 'yellow' : 'green', `Mutation: ${killed} of ${total} killed (${percent(killed, total)})`),
      styled('dim', `; not counted: ${equivalent} equivalent, ${unloadable} unloadable`),
    ],
  ];
}

/** Where a generated scenario was written, or why none could be. */
export function writtenLines(written: GeneratedScenario, indent: string): OutputLine[] {
  if (written.scenario === undefined) return [[indent, styled('yellow', 'No scenario was written. '), written.lacks]];
  const { scenario, made_up } = written;
  const note = made_up.length > 0 ? `  No fixture fits ${made_up.join(', ')}, so it has made-up text there.` : '';
  return [[indent, `Wrote ${displayPath(dirname(scenario))}`, styled('dim', note)]];
}
