import { type MutationReport, mutate } from '../../analysis/mutation/mutation.js';
import { type SuggestedScenario, writeSuggestions } from '../../analysis/mutation/suggestions.js';
import type { ScenarioResult } from '../../scenario/play/play-scenario.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { mutationLines, percent, writtenLines } from '../views/metrics.js';
import { suggestions } from '../views/suggestions.js';

export interface Measured {
  mutation: MutationReport;
  suggestions?: SuggestedScenario[];
  isTooLow: boolean;
}

/** Scores a suite that has passed, and writes the scenarios that it lacks. */
export async function measure(
  results: ScenarioResult[],
  paths: string[],
  options: OptionsOf<'test'>,
  out: Output,
): Promise<Measured> {
  const { shard, maxStates, minScore, suggest: folder } = options;
  const suite = results.flatMap(({ file, report }) => (report ? { file, report } : []));
  const onProgress = (done: number, of: number): void => out.progress(`Mutating: ${done} of ${of}`);
  const { mutation, leads } = await mutate(suite, { shard, maxStates, onProgress });
  const { killed, total } = mutation;
  const isTooLow = minScore !== undefined && killed < minScore * total - 1e-9;
  out.say(mutationLines(mutation, options.verbose));
  if (isTooLow) out.say([styled('red', `The score is below the minimum of ${percent(minScore + 1e-9, 1)}.`)]);
  if (folder === undefined) {
    const words = ['test', ...paths, '--suggest', 'scenarios/suggested'];
    if (leads.length > 0) out.say(suggestions('To write the missing scenarios', [[words, '']]));
    return { mutation, isTooLow };
  }
  const written: SuggestedScenario[] = [];
  for await (const suggestion of writeSuggestions(leads, suite, folder)) {
    if (written.push(suggestion) === 1) out.say(['', styled('bold', 'Suggestions')]);
    out.say([
      ...(suggestion.scenario === undefined ? [`  ${suggestion.meaning}`] : []),
      ...writtenLines(suggestion, suggestion.scenario ? '  ' : '    '),
    ]);
  }
  return { mutation, suggestions: written, isTooLow };
}
