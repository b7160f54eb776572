import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { InvalidInput } from '../../input/problems.js';
import { manifestsUnder } from '../../scenario/load/discover.js';
import { loadScenario, openManifest, type ScenarioLoadOptions, workflowFor } from '../../scenario/load/load.js';
import { saveAmong } from '../../scenario/record/save.js';
import type { RunReport } from '../../scenario/run/run-report.js';
import { playLoaded } from '../../scenario/run/run-scenario.js';
import type { Scenario, ScenarioSetup } from '../../scenario/scenario.js';
import { DEFAULT_REVIEWER, DEFAULT_TASK } from '../../scenario/schema.js';
import { describeVisit, type PhaseVisit } from '../../scenario/trace.js';
import type { PathStep } from '../explorer/state-path.js';
import { FixtureGenerator } from './fixture-generator.js';
import { ReplayDiverged, WalkReplayer } from './walk-replayer.js';

/** What became of a walk: the manifest of its scenario, or why there is none. */
export type WrittenScenario = { scenario: string; made_up: string[] } | { scenario?: undefined; lacks: string };

export interface WriteRequest {
  acts: PathStep[];
  /** The scenario's project, under whose settings the walk was found. */
  project?: string;
  /** Names its folder. */
  title: string;
  description: string;
  /** A further test that the scenario must meet. */
  serves?(scenario: Scenario): Promise<boolean>;
}

/** A scenario of the suite. If it was played, its beginning can be borrowed. */
interface SuiteScenario {
  scenario: Scenario;
  account?: RunReport;
}

/** The acts from `rest` on are played after a donor's steps have led along `way`. */
interface Plan {
  /** A scenario whose project it has. */
  like?: Scenario;
  donor?: Scenario;
  way?: PhaseVisit[];
  rest: PathStep[];
  suite?: Scenario[];
}

/** Writes walks of one workflow as scenarios, each of which it has seen pass. */
export class WalkWriter {
  private readonly fixtures: FixtureGenerator;

  private constructor(
    readonly base: Pick<ScenarioSetup, 'workflow' | 'workflowFile' | 'extensions'>,
    private readonly donors: SuiteScenario[],
  ) {
    this.fixtures = new FixtureGenerator(
      base.workflow,
      donors.map(({ scenario }) => scenario),
    );
  }

  /** Draws on these scenarios, or by default on those beside the workflow that can be read. */
  static async open(workflowFile: string, suite?: { file: string; account: RunReport }[]): Promise<WalkWriter> {
    const options: ScenarioLoadOptions = { cache: new Map() };
    const donors: SuiteScenario[] = [];
    for (const { file, account } of suite ?? besideOrNone(workflowFile)) {
      try {
        const scenario = await loadScenario(openManifest(file), options);
        if (scenario.workflowFile === workflowFile) donors.push({ scenario, account });
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
      }
    }
    return new WalkWriter({ ...(await workflowFor(workflowFile, undefined, options)), workflowFile }, donors);
  }

  async write({ acts, project, title, description, serves }: WriteRequest, folder: string): Promise<WrittenScenario> {
    const [first] = acts;
    if (first?.kind !== 'command' || first.command.kind !== 'start')
      return { lacks: 'No walk is known that shows it.' };
    const { tier: given, skip = [] } = first.command;
    const tier = given === this.base.workflow.default_tier ? undefined : given;
    let lacks = '';
    for (const { like, donor, way = [], rest, suite } of this.plans(acts, given, skip, project)) {
      const { task = DEFAULT_TASK, reviewers = [DEFAULT_REVIEWER] } = donor ?? {};
      const settled = like && { workflow: like.workflow, project: like.project };
      const setting = { ...this.base, ...settled, task, reviewers, tier, skip };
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
          throw new ReplayDiverged('With the fixtures at hand, its walk does not show it.');
        return { scenario: saveAmong(builder, { description, expect }, folder, title), made_up: [...madeUp] };
      } catch (error) {
        if (!(error instanceof ReplayDiverged)) throw error;
        lacks ||= error.message;
      } finally {
        builder.close();
      }
    }
    return { lacks };
  }

  /** Those that take most from the suite come first. */
  private plans(acts: PathStep[], tier: string | undefined, skip: string[], project?: string): Plan[] {
    const suite = this.donors.map(({ scenario }) => scenario);
    const alike = this.donors.filter(
      ({ scenario, account }) => account?.tier === tier && `${scenario.skip}` === `${skip}`,
    );
    const like = suite.find((scenario) => scenario.project === project) ?? suite[0];
    const plans: Plan[] = [
      { like, rest: acts, suite },
      { like, rest: acts },
    ];
    const way: PhaseVisit[] = [];
    for (const [index, act] of acts.slice(0, -1).entries()) {
      if (act.kind !== 'command' || act.to.way.length === 0) continue;
      way.push(...act.to.way);
      const [nearest] = alike
        .map(({ scenario, account }) => ({ scenario, effort: effortTo(account, way) }))
        .filter(({ effort }) => effort > 0)
        .sort((a, b) => a.effort - b.effort);
      if (nearest)
        plans.unshift({
          like: nearest.scenario,
          donor: nearest.scenario,
          way: [...way],
          rest: acts.slice(index + 1),
          suite,
        });
    }
    return plans;
  }
}

/** How much a scenario does until it has come exactly this way, rejected steps weighing more; 0 if it never has. */
function effortTo(account: RunReport | undefined, way: PhaseVisit[]): number {
  const wanted = way.map(describeVisit).join();
  const soFar: string[] = [];
  let effort = 0;
  for (const scene of account?.scenes ?? []) {
    effort += scene.outcome === 'accepted' ? 1 : 10;
    soFar.push(...scene.way.map(describeVisit));
    if (soFar.join() === wanted) return effort;
  }
  return 0;
}

function besideOrNone(workflowFile: string): { file: string; account?: RunReport }[] {
  try {
    return manifestsUnder([dirname(workflowFile)]).map((file) => ({ file }));
  } catch (error) {
    if (error instanceof RunthroughError) return [];
    throw error;
  }
}
