import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { InvalidInput } from '../../input/problems.js';
import { manifestsUnder } from '../../scenario/load/discover.js';
import { loadScenario, openManifest, type ScenarioLoadOptions, workflowFor } from '../../scenario/load/load.js';
import { playLoaded } from '../../scenario/play/play-scenario.js';
import { saveByTitle } from '../../scenario/record/save.js';
import type { ScenarioReport } from '../../scenario/run/run-report.js';
import type { Scenario, ScenarioSetup } from '../../scenario/scenario.js';
import { DEFAULT_REVIEWER, DEFAULT_TASK } from '../../scenario/schema.js';
import { describeVisit, type PhaseVisit } from '../../scenario/trace.js';
import type { Inputs } from '../../workflow/inputs.js';
import type { PathStep } from '../explorer/state-path.js';
import { FixtureGenerator } from './fixture-generator.js';
import { ReplayDiverged, WalkReplayer } from './walk-replayer.js';

/** The manifest of the scenario that was written for a path, or the reason why none was. */
export type GeneratedScenario = { scenario: string; made_up: string[] } | { scenario?: undefined; lacks: string };

interface WriteRequest {
  pathSteps: PathStep[];
  /** The project under whose settings the path was found. */
  project?: string;
  /** Names the scenario's folder. */
  title: string;
  description: string;
  /** An extra test that the scenario must pass before it is saved. */
  serves?(scenario: Scenario): Promise<boolean>;
}

/** A scenario of the suite. If it has a report, its first steps can be reused. */
interface SuiteScenario {
  scenario: Scenario;
  report?: ScenarioReport;
}

/** One way to write a path: copy `donor`'s steps until the run has visited `way`, then replay `rest`. */
interface Plan {
  /** The scenario whose project settings to use. */
  like?: Scenario;
  donor?: Scenario;
  way?: PhaseVisit[];
  rest: PathStep[];
  suite?: Scenario[];
}

/** Saves the explorer's paths through one workflow as scenarios, after checking that each passes. */
export class WalkWriter {
  private readonly suite: Scenario[];
  private readonly fixtures: FixtureGenerator;

  private constructor(
    readonly base: Pick<ScenarioSetup, 'workflow' | 'workflowFile' | 'extensions'>,
    private readonly donors: SuiteScenario[],
    /** With those of other workflows, which may have this one as a child. */
    all: Scenario[],
  ) {
    this.suite = donors.map(({ scenario }) => scenario);
    this.fixtures = new FixtureGenerator(base.workflow, all);
  }

  /** Reuses steps and fixtures from `suite`, or by default from the valid scenarios beside the workflow. */
  static async open(workflowFile: string, suite?: { file: string; report: ScenarioReport }[]): Promise<WalkWriter> {
    const options: ScenarioLoadOptions = { cache: new Map() };
    const donors: SuiteScenario[] = [];
    const all: Scenario[] = [];
    for (const { file, report } of suite ?? scenariosBeside(workflowFile)) {
      try {
        const scenario = await loadScenario(openManifest(file), options);
        if (scenario.workflowFile === workflowFile) donors.push({ scenario, report });
        all.push(scenario);
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
      }
    }
    return new WalkWriter({ ...(await workflowFor(workflowFile, undefined, options)), workflowFile }, donors, all);
  }

  async write(request: WriteRequest, folder: string): Promise<GeneratedScenario> {
    const { pathSteps, project, title, description, serves } = request;
    const [first] = pathSteps;
    if (first?.kind !== 'command' || first.command.kind !== 'start')
      return { lacks: 'No walk is known that shows it.' };
    const { tier: given, skip = [] } = first.command;
    const inputs = Object.keys(first.command.inputs ?? {}).length > 0 ? (first.command.inputs as Inputs) : undefined;
    const tier = given === this.base.workflow.default_tier ? undefined : given;
    let lacks = '';
    for (const { like, donor, way = [], rest, suite } of this.plans(
      pathSteps,
      { tier: given, skip, inputs },
      project,
    )) {
      const { task = DEFAULT_TASK, reviewers = [DEFAULT_REVIEWER] } = donor ?? {};
      const projectSettings = like && { workflow: like.workflow, project: like.project };
      const setting = { ...this.base, ...projectSettings, task, reviewers, tier, inputs, skip };
      const replayer = new WalkReplayer(setting, this.fixtures, suite);
      const { builder, madeUp } = replayer;
      try {
        if (donor) await replayer.follow(donor, way);
        await replayer.play(rest);
        const expect = await replayer.expectation();
        const scenario = builder.asScenario(expect);
        const { message } = await playLoaded(scenario);
        if (message !== undefined) throw new ReplayDiverged(message);
        if (serves && !(await serves(scenario)))
          throw new ReplayDiverged('With the available fixtures, the scenario does not show the difference.');
        return { scenario: saveByTitle(builder, { description, expect }, folder, title), made_up: [...madeUp] };
      } catch (error) {
        if (!(error instanceof ReplayDiverged)) throw error;
        lacks ||= error.message;
      } finally {
        builder.close();
      }
    }
    return { lacks };
  }

  /** The plans to try, starting with those that reuse the most from the suite. */
  private plans(
    steps: PathStep[],
    { tier, skip, inputs }: Pick<Scenario, 'tier' | 'skip' | 'inputs'>,
    project?: string,
  ): Plan[] {
    const { suite } = this;
    const sameStart = this.donors.filter(
      ({ scenario, report }) =>
        report?.tier === tier &&
        `${scenario.skip}` === `${skip}` &&
        describeInputs(scenario.inputs) === describeInputs(inputs),
    );
    const like = suite.find((scenario) => scenario.project === project) ?? suite[0];
    const plans: Plan[] = [
      { like, rest: steps, suite },
      { like, rest: steps },
    ];
    const way: PhaseVisit[] = [];
    for (const [index, step] of steps.slice(0, -1).entries()) {
      if (step.kind !== 'command' || step.to.way.length === 0) continue;
      way.push(...step.to.way);
      const [nearest] = sameStart
        .map(({ scenario, report }) => ({ scenario, cost: costTo(report, way) }))
        .filter(({ cost }) => cost > 0)
        .sort((a, b) => a.cost - b.cost);
      const donor = nearest?.scenario;
      if (donor) plans.unshift({ like: donor, donor, way: [...way], rest: steps.slice(index + 1), suite });
    }
    return plans;
  }
}

const describeInputs = (inputs: Inputs = {}): string => Object.entries(inputs).sort().join('\n');

/** The cost of a scenario's steps until it has visited exactly `way`, or 0 if it never has. Rejected ones cost more. */
function costTo(report: ScenarioReport | undefined, way: PhaseVisit[]): number {
  const wanted = way.map(describeVisit).join();
  const soFar: string[] = [];
  let cost = 0;
  for (const step of report?.steps ?? []) {
    cost += step.outcome === 'accepted' ? 1 : 10;
    soFar.push(...step.visits.map(describeVisit));
    if (soFar.join() === wanted) return cost;
  }
  return 0;
}

function scenariosBeside(workflowFile: string): { file: string; report?: ScenarioReport }[] {
  try {
    return manifestsUnder([dirname(workflowFile)]).map((file) => ({ file }));
  } catch (error) {
    if (error instanceof RunthroughError) return [];
    throw error;
  }
}
