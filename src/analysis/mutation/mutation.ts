import { availableParallelism } from 'node:os';
import { memoize } from '../../base/memoize.js';
import { runInWorkers, type WorkerJob } from '../../base/process/worker-pool.js';
import type { SourceLocation } from '../../input/problems.js';
import { type WorkflowCache, workflowFor, workflowsUnder } from '../../scenario/load/load.js';
import { inShard, type Shard } from '../../scenario/load/shard.js';
import type { ScenarioReport } from '../../scenario/run/run-report.js';
import { openWorkflow } from '../../workflow/load/extends.js';
import type { PathStep } from '../explorer/state-path.js';
import { type MutantResult, MutantRunner, type PassingScenario } from './mutant-runner.js';
import { mutantsOf, type WorkflowMutant } from './mutants.js';

/** With fewer mutants than this, a thread costs more to start than it saves. */
const MUTANTS_PER_THREAD = 10;

/** A mutant that no scenario kills. */
export interface UnkilledMutant extends SourceLocation {
  kind: WorkflowMutant['kind'];
  /** Such as "nothing notices if design needs no review". */
  meaning: string;
  /** Set if the bound stopped the explorer, so the mutant may be equivalent after all. */
  undecided?: true;
}

/** The result of `runthrough test --mutate`. */
export interface MutationReport {
  /** The mutants that count towards the score: killed or survived. */
  total: number;
  killed: number;
  survivors: UnkilledMutant[];
  /** Mutants that behave the same as the workflow. */
  equivalent: number;
  unloadable: number;
  /** The equivalent and unloadable mutants. */
  uncounted: (SourceLocation & Pick<WorkflowMutant, 'kind' | 'change'> & { fate: 'equivalent' | 'unloadable' })[];
}

/** A survivor, and a shortest path on which it differs from the workflow. */
export interface SurvivorTrace {
  survivor: UnkilledMutant;
  /** The mutated workflow. The survivor's place may be in one that it extends. */
  workflowFile: string;
  mutant: WorkflowMutant;
  counterexample: PathStep[];
  project?: string;
}

interface MutateOptions {
  shard?: Shard;
  maxStates?: number;
  onProgress?(done: number, of: number): void;
}

interface MutationPlan {
  scenarios: PassingScenario[];
  cases: { file: string; index: number }[];
  maxStates?: number;
}

/** The worker job that tests one mutant per item. */
export const MUTATE: WorkerJob<MutationPlan, MutantResult> = {
  name: 'mutate',
  prepare({ scenarios, cases, maxStates }) {
    const runnerFor = memoize((file: string) => new MutantRunner(file, scenarios, maxStates));
    return (number) => {
      const { file = '', index = 0 } = cases[number] ?? {};
      return runnerFor(file).test(index);
    };
  },
};

/** Runs passing scenarios against every mutant of their workflows and of those workflows' children, on all cores. */
export async function mutate(
  results: { file: string; report: ScenarioReport }[],
  { shard, maxStates, onProgress }: MutateOptions = {},
): Promise<{ mutation: MutationReport; traces: SurvivorTrace[] }> {
  const cache: WorkflowCache = new Map();
  const all: { file: string; index: number; mutant: WorkflowMutant; place: SourceLocation }[] = [];
  const tops = results.map(({ report }) => report.workflowFile);
  for (const { file } of await workflowsUnder(tops, cache)) {
    const yaml = openWorkflow(file);
    const { workflow } = await workflowFor(file, undefined, { cache });
    all.push(...mutantsOf(workflow).map((mutant, index) => ({ file, index, mutant, place: yaml.place(mutant.at) })));
  }
  const chosen = inShard(all, shard);
  const scenarios = results.map(({ file, report: { steps, ...report } }) => ({
    file,
    ...report,
    steps: steps.length,
  }));
  const plan = { scenarios, cases: chosen.map(({ file, index }) => ({ file, index })), maxStates };
  const threads = Math.min(availableParallelism(), chosen.length / MUTANTS_PER_THREAD);

  const counts = { killed: 0, survived: 0, equivalent: 0, unloadable: 0 };
  const traces: SurvivorTrace[] = [];
  const uncounted: MutationReport['uncounted'] = [];
  let done = 0;
  for await (const { status, counterexample, project } of runInWorkers(MUTATE, plan, chosen.length, threads)) {
    const { file, mutant, place } = chosen[done++] as (typeof chosen)[number];
    onProgress?.(done, chosen.length);
    counts[status]++;
    if (status === 'equivalent' || status === 'unloadable')
      uncounted.push({ ...place, kind: mutant.kind, change: mutant.change, fate: status });
    if (status !== 'survived') continue;
    const meaning = `nothing notices if ${mutant.change}`;
    const undecided = counterexample ? undefined : true;
    const survivor: UnkilledMutant = { ...place, kind: mutant.kind, meaning, undecided };
    traces.push({ survivor, workflowFile: file, mutant, counterexample: counterexample ?? [], project });
  }
  const files = all.map(({ place }) => place.file);
  traces.sort(
    ({ survivor: a }, { survivor: b }) =>
      files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0),
  );
  const { killed, survived, ...rest } = counts;
  const survivors = traces.map(({ survivor }) => survivor);
  return { mutation: { total: killed + survived, killed, survivors, ...rest, uncounted }, traces };
}
