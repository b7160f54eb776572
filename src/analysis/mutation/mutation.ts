import { availableParallelism } from 'node:os';
import { runInWorkers, type WorkerJob } from '../../base/process/worker-pool.js';
import type { SourceLocation } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { type WorkflowCache, workflowFor } from '../../scenario/load/load.js';
import { inShard, type Shard } from '../../scenario/load/shard.js';
import type { RunReport } from '../../scenario/run/run-report.js';
import type { PathStep } from '../explorer/state-path.js';
import { type MutantResult, MutantRunner, type PassingScenario } from './mutant-runner.js';
import { type Mutant, mutantsOf } from './mutants.js';

/** With fewer mutants each, a thread costs more to start than it saves. */
const MUTANTS_PER_THREAD = 10;

export interface Survivor extends SourceLocation {
  kind: Mutant['kind'];
  /** "nothing notices if design needs no review" */
  meaning: string;
  /** Set if the bound stopped the explorer, so that it may behave the same after all. */
  undecided?: true;
}

export interface MutationReport {
  /** Those that were killed or survived. */
  total: number;
  killed: number;
  survivors: Survivor[];
  /** Mutants that behave the same as the workflow. */
  equivalent: number;
  unloadable: number;
  /** Those two kinds, one by one. */
  uncounted: (SourceLocation & Pick<Mutant, 'kind' | 'change'> & { fate: 'equivalent' | 'unloadable' })[];
}

/** A survivor, and a shortest walk at whose end the workflow and it go differently. */
export interface SurvivorTrace {
  survivor: Survivor;
  mutant: Mutant;
  counterexample: PathStep[];
  project?: string;
}

export interface MutateOptions {
  shard?: Shard;
  maxStates?: number;
  onProgress?(done: number, of: number): void;
}

interface MutationPlan {
  scenarios: PassingScenario[];
  cases: { file: string; index: number }[];
  maxStates?: number;
}

export const MUTATE: WorkerJob<MutationPlan, MutantResult> = {
  name: 'mutate',
  prepare({ scenarios, cases, maxStates }) {
    const runners = new Map<string, MutantRunner>();
    return (number) => {
      const { file = '', index = 0 } = cases[number] ?? {};
      const runner = runners.get(file) ?? new MutantRunner(file, scenarios, maxStates);
      runners.set(file, runner);
      return runner.test(index);
    };
  },
};

/** Weakens each workflow that these scenarios passed on, one way at a time, and plays them again on every core. */
export async function mutate(
  results: { file: string; account: RunReport }[],
  { shard, maxStates, onProgress }: MutateOptions = {},
): Promise<{ mutation: MutationReport; leads: SurvivorTrace[] }> {
  const cache: WorkflowCache = new Map();
  const all: { file: string; index: number; mutant: Mutant; place: SourceLocation }[] = [];
  for (const file of new Set(results.map(({ account }) => account.workflowFile))) {
    const yaml = new YamlFile(file);
    const { workflow } = await workflowFor(file, undefined, { cache });
    all.push(...mutantsOf(workflow).map((mutant, index) => ({ file, index, mutant, place: yaml.place(mutant.at) })));
  }
  const chosen = inShard(all, shard);
  const scenarios = results.map(({ file, account: { scenes, ...account } }) => ({
    file,
    ...account,
    steps: scenes.length,
  }));
  const plan = { scenarios, cases: chosen.map(({ file, index }) => ({ file, index })), maxStates };
  const threads = Math.min(availableParallelism(), chosen.length / MUTANTS_PER_THREAD);

  const counts = { killed: 0, survived: 0, equivalent: 0, unloadable: 0 };
  const leads: SurvivorTrace[] = [];
  const uncounted: MutationReport['uncounted'] = [];
  let done = 0;
  for await (const { status, counterexample, project } of runInWorkers(MUTATE, plan, chosen.length, threads)) {
    const { mutant, place } = chosen[done] as (typeof chosen)[number];
    done++;
    onProgress?.(done, chosen.length);
    counts[status]++;
    if (status === 'equivalent' || status === 'unloadable')
      uncounted.push({ ...place, kind: mutant.kind, change: mutant.change, fate: status });
    if (status !== 'survived') continue;
    const meaning = `nothing notices if ${mutant.change}`;
    const survivor: Survivor = { ...place, kind: mutant.kind, meaning, undecided: counterexample ? undefined : true };
    leads.push({ survivor, mutant, counterexample: counterexample ?? [], project });
  }
  const files = all.map(({ file }) => file);
  leads.sort(
    ({ survivor: a }, { survivor: b }) =>
      files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0),
  );
  const { killed, survived, ...rest } = counts;
  return {
    mutation: {
      total: killed + survived,
      killed,
      survivors: leads.map(({ survivor }) => survivor),
      ...rest,
      uncounted,
    },
    leads,
  };
}
