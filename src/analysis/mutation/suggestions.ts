import type { Account } from '../../scenario/run/run-report.js';
import { WalkWriter, type Written } from '../generate/walk-writer.js';
import { Weakened } from './mutant-runner.js';
import { titleOf } from './mutants.js';
import type { Lead, Survivor } from './mutation.js';

export type Suggestion = Written & Pick<Survivor, 'file' | 'line' | 'meaning'>;

/** For each survivor, writes a scenario that passes on the workflow and fails on the mutant. */
export async function* writeSuggestions(
  leads: Lead[],
  suite: { file: string; account: Account }[],
  folder: string,
): AsyncGenerator<Suggestion> {
  const writers = new Map<string, WalkWriter>();
  for (const { survivor, mutant, acts, project } of leads) {
    const { file, line, meaning } = survivor;
    const writer = writers.get(file) ?? (await WalkWriter.open(file, suite));
    writers.set(file, writer);
    const weakened = new Weakened(file, mutant);
    const written = await writer.write(
      {
        acts,
        project,
        title: titleOf(mutant, writer.base.workflow),
        description: `Fails if ${mutant.change}.`,
        serves: (one) => weakened.fails(one),
      },
      folder,
    );
    yield { file, line, meaning, ...written };
  }
}
