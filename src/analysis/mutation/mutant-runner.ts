import { realTarget } from '../../base/fs/paths.js';
import { memoize } from '../../base/memoize.js';
import { InvalidInput } from '../../input/problems.js';
import { loadScenario, openManifest, type WorkflowCache, workflowFor } from '../../scenario/load/load.js';
import { playLoaded } from '../../scenario/play/play-scenario.js';
import type { ScenarioReport } from '../../scenario/run/run-report.js';
import type { Scenario } from '../../scenario/scenario.js';
import type { Workflow } from '../../workflow/workflow.js';
import { SearchBudget, withinBound } from '../explorer/budget.js';
import { nearest } from '../explorer/search.js';
import { tiersOf } from '../explorer/starts.js';
import { type PathStep, stepsOf } from '../explorer/state-path.js';
import { StateSpace } from '../explorer/state-space.js';
import { Successors } from '../explorer/successors.js';
import { mutantsOf, type WorkflowMutant } from './mutants.js';

/** How many likely killers are run before the explorer checks whether the mutant is equivalent. */
const FIRST_TRIES = 3;

/** A scenario that passed on the unchanged workflow, and what it covered. */
export type PassingScenario = Omit<ScenarioReport, 'steps'> & { file: string; steps: number };

/** The outcome of testing one mutant. */
export interface MutantResult {
  status: 'killed' | 'survived' | 'equivalent' | 'unloadable';
  /** For a survivor: a path on which it differs from the workflow, unless the bound stopped the search. */
  counterexample?: PathStep[];
  /** The project under whose settings it differs. */
  project?: string;
}

/** Runs the scenarios that reach a workflow, as their own or as a child's, against its mutants. */
export class MutantRunner {
  private readonly cache: WorkflowCache = new Map();
  private readonly load = memoize((file: string) => loadScenario(openManifest(file), { cache: this.cache }));
  private readonly scenarios: PassingScenario[];
  private mutants?: WorkflowMutant[];

  constructor(
    private readonly file: string,
    scenarios: PassingScenario[],
    private readonly maxStates?: number,
  ) {
    this.scenarios = scenarios
      .filter(({ workflowFile, covered }) => workflowFile === file || file in covered)
      .sort((a, b) => a.steps - b.steps);
  }

  async test(index: number): Promise<MutantResult> {
    const { workflow } = await workflowFor(this.file, undefined, { cache: this.cache });
    this.mutants ??= mutantsOf(workflow);
    const mutant = this.mutants[index] as WorkflowMutant;
    const loadedMutant = new LoadedMutant(this.file, mutant);
    if (!(await loadedMutant.workflow())) return { status: 'unloadable' };

    const covering = this.scenarios.filter(({ covered }) => mutant.isCoveredBy(covered[this.file] ?? []));
    const hinted = covering.filter(({ covered }) => covered[this.file]?.includes(mutant.hint));
    const order = [...new Set([...hinted, ...covering])];
    const first = order.splice(0, Math.min(hinted.length, FIRST_TRIES));
    if (await this.anyKills(first, loadedMutant)) return { status: 'killed' };
    const result = await this.compare(mutant, loadedMutant);
    return result.status === 'survived' && (await this.anyKills(order, loadedMutant)) ? { status: 'killed' } : result;
  }

  /** A project's settings add to `writes`, so a mutant is equivalent only if it is under every scenario's project. */
  private async compare(mutant: WorkflowMutant, loadedMutant: LoadedMutant): Promise<MutantResult> {
    const tried = new Set<string>();
    const projects = this.scenarios.map(({ project }) => project);
    if (projects.length === 0 || projects.includes(undefined)) projects.unshift(undefined);
    for (const project of new Set(projects)) {
      const { workflow } = await workflowFor(this.file, project, { cache: this.cache });
      const writes = JSON.stringify(workflow.phases.map((phase) => phase.writes));
      const other = tried.has(writes) ? undefined : await loadedMutant.workflow(project);
      tried.add(writes);
      const counterexample = other
        ? withinBound(() => findCounterexample(workflow, other, mutant, this.maxStates))
        : null;
      if (counterexample !== null) return { status: 'survived', counterexample, project };
    }
    return { status: 'equivalent' };
  }

  private async anyKills(scenarios: PassingScenario[], loadedMutant: LoadedMutant): Promise<boolean> {
    for (const { file } of scenarios) if (await loadedMutant.fails(await this.load(file))) return true;
    return false;
  }
}

/** Runs scenarios on a mutant. They are validated against the original, so a removed name alone is no kill. */
export class LoadedMutant {
  private readonly cache: WorkflowCache = new Map();

  constructor(
    private readonly file: string,
    private readonly mutant: WorkflowMutant,
  ) {}

  /** The mutated workflow, or the one in `top` with it as a child. Undefined if that does not load. */
  async workflow(project?: string, top = this.file): Promise<Workflow | undefined> {
    const alter = (file: string, written: unknown): void => {
      if (file === realTarget(this.file)) this.mutant.alter(written);
    };
    try {
      return (await workflowFor(top, project, { cache: this.cache, alter })).workflow;
    } catch (error) {
      if (error instanceof InvalidInput) return undefined;
      throw error;
    }
  }

  async fails(scenario: Scenario): Promise<boolean> {
    const workflow = await this.workflow(scenario.project, scenario.workflowFile);
    return !workflow || (await playLoaded({ ...scenario, workflow })).status === 'failed';
  }
}

/** A shortest path at whose last step the two behave differently, or null if there is none. */
function findCounterexample(
  real: Workflow,
  other: Workflow,
  { at }: WorkflowMutant,
  maxStates?: number,
): PathStep[] | null {
  const space = new StateSpace([real, other], new SearchBudget(maxStates));
  const successors = new Successors(space, 'everything');
  // A run never changes tier, so a mutant of one tier is the same as the original in the others.
  const tiers = at[0] === 'tiers' ? [String(at[1])] : tiersOf(space);
  const end = nearest(successors, successors.starts(tiers), ({ differs }) => differs === true);
  return end ? stepsOf(end.path) : null;
}
