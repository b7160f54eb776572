import type { RunReport } from '../../scenario/run/run-report.js';
import { WalkWriter, type WrittenScenario } from '../generate/walk-writer.js';
import { LoadedMutant } from './mutant-runner.js';
import { titleOf } from './mutants.js';
import type { Survivor, SurvivorTrace } from './mutation.js';

export type SuggestedScenario = WrittenScenario & Pick<Survivor, 'file' | 'line' | 'meaning'>;

/** For each survivor, writes a scenario that passes on the workflow and fails on the mutant. */
export async function* writeSuggestions(
  leads: SurvivorTrace[],
  suite: { file: string; account: RunReport }[],
  folder: string,
): AsyncGenerator<SuggestedScenario> {
  const writers = new Map<string, WalkWriter>();
  for (const { survivor, mutant, counterexample, project } of leads) {
    const { file, line, meaning } = survivor;
    const writer = writers.get(file) ?? (await WalkWriter.open(file, suite));
    writers.set(file, writer);
    const loadedMutant = new LoadedMutant(file, mutant);
    const written = await writer.write(
      {
        acts: counterexample,
        project,
        title: titleOf(mutant, writer.base.workflow),
        description: `Fails if ${mutant.change}.`,
        serves: (one) => loadedMutant.fails(one),
      },
      folder,
    );
    yield { file, line, meaning, ...written };
  }
}
