import { memoize } from '../../base/memoize.js';
import type { ScenarioReport } from '../../scenario/run/run-report.js';
import { type GeneratedScenario, WalkWriter } from '../generate/walk-writer.js';
import { LoadedMutant } from './mutant-runner.js';
import { titleOf } from './mutants.js';
import type { SurvivorTrace, UnkilledMutant } from './mutation.js';

/** The scenario that was written to kill a survivor, or the reason why none was. */
export type SuggestedScenario = GeneratedScenario & Pick<UnkilledMutant, 'file' | 'line' | 'meaning'>;

/** For each survivor, writes a scenario that passes on the workflow and fails on the mutant. */
export async function* writeSuggestions(
  traces: SurvivorTrace[],
  suite: { file: string; report: ScenarioReport }[],
  folder: string,
): AsyncGenerator<SuggestedScenario> {
  const writerFor = memoize((file: string) => WalkWriter.open(file, suite));
  for (const { survivor, workflowFile, mutant, counterexample, project } of traces) {
    const { file, line, meaning } = survivor;
    const writer = await writerFor(workflowFile);
    const loadedMutant = new LoadedMutant(workflowFile, mutant);
    const title = titleOf(mutant, writer.base.workflow);
    const request = { pathSteps: counterexample, project, title, description: `Fails if ${mutant.change}.` };
    const written = await writer.write({ ...request, serves: (one) => loadedMutant.fails(one) }, folder);
    yield { file, line, meaning, ...written };
  }
}
