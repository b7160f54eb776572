import { type MutationReport, mutate } from '../../analysis/mutation/mutation.js';
import { type SuggestedScenario, writeSuggestions } from '../../analysis/mutation/suggestions.js';
import type { ScenarioResult } from '../../scenario/play/play-scenario.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { tuneForSearch } from '../shared/v8-flags.js';
import { mutationLines, percent, writtenLines } from '../views/metrics.js';
import { suggestions } from '../views/suggestions.js';

/** Runs mutation testing on a suite that passes. With `--suggest`, it writes a scenario for each survivor. */
export async function runMutation(
  results: ScenarioResult[],
  paths: string[],
  options: OptionsOf<'test'>,
  out: Output,
): Promise<{ mutation: MutationReport; suggestions?: SuggestedScenario[]; isTooLow: boolean }> {
  const { shard, maxStates, minScore, suggest: folder } = options;
  const suite = results.flatMap(({ file, report }) => (report ? { file, report } : []));
  const onProgress = (done: number, of: number): void => out.progress(`Mutating: ${done} of ${of}`);
  tuneForSearch();
  const { mutation, traces } = await mutate(suite, { shard, maxStates, onProgress });
  const { killed, total } = mutation;
  const isTooLow = minScore !== undefined && killed < minScore * total - 1e-9;
  out.print(mutationLines(mutation, options.verbose));
  if (isTooLow) out.print([styled('red', `The score is below the minimum of ${percent(minScore + 1e-9, 1)}.`)]);
  if (folder === undefined) {
    const words = ['test', ...paths, '--suggest', 'scenarios/suggested'];
    if (traces.length > 0) out.print(suggestions('To write the missing scenarios', [[words, '']]));
    return { mutation, isTooLow };
  }
  const written: SuggestedScenario[] = [];
  for await (const suggestion of writeSuggestions(traces, suite, folder)) {
    if (written.push(suggestion) === 1) out.print(['', styled('bold', 'Suggestions')]);
    out.print([
      ...(suggestion.scenario === undefined ? [`  ${suggestion.meaning}`] : []),
      ...writtenLines(suggestion, suggestion.scenario ? '  ' : '    '),
    ]);
  }
  return { mutation, suggestions: written, isTooLow };
}
