import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { checkOptions, INTERNAL, LIST } from '../../base/check-arguments.js';
import { isFolder } from '../../base/fs/files.js';
import { displayPath, STATE_DIR } from '../../base/fs/paths.js';
import { printable } from '../../base/text/printable.js';
import type { Usage } from '../../base/usage.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import type { LiveOptions } from '../agent/live.js';
import { describeScenario, type FoundScenario } from '../load/discover.js';
import { InvalidWorkflowError, loadScenario, openManifest, type ScenarioLoadOptions } from '../load/load.js';
import { describeFailure } from '../run/describe-failure.js';
import { ScenarioEnvironment } from '../run/environment.js';
import { type ScenarioReport, ScenarioReportCollector } from '../run/run-report.js';
import { type ExpectationUpdater, type Failure, type StepObserver, StepRunner } from '../run/step-runner.js';
import { MANIFEST, type Scenario, type ScenarioStep } from '../scenario.js';
import { type PhaseVisit, walkOf } from '../trace.js';

/** How a scenario is played. */
export interface ScenarioOptions extends ScenarioLoadOptions {
  /** Leaves the temporary project in place, and gives its path as `kept`. */
  keep?: boolean;
  /** @internal */
  watch?: StepObserver;
  /** Plays the agent's steps through this real program, on a scripted model. */
  agent?: string;
  /** The program's file. Default: found on PATH. */
  agentPath?: string;
  /** @internal Gives the task to a real agent, in place of the steps. */
  live?: LiveOptions;
  /** @internal Runs the project's commands, in place of their scripted results. */
  runsCommands?: boolean;
  /** @internal Adds `report` to the result. */
  account?: boolean;
  /** @internal */
  revise?: ExpectationUpdater;
}

const OPTIONS = {
  keep: z.boolean(),
  agent: z.string(),
  agentPath: z.string(),
  extensions: LIST,
  watch: INTERNAL,
  live: INTERNAL,
  runsCommands: INTERNAL,
  account: INTERNAL,
  revise: INTERNAL,
  cache: INTERNAL,
  mayBeStale: INTERNAL,
  alter: INTERNAL,
};

/** The outcome of playing one scenario. */
export interface ScenarioResult extends FoundScenario {
  status: 'passed' | 'failed' | 'skipped';
  /** The report of a failure, or what was missing. */
  message?: string;
  failure?: Failure | { kind: 'malformed' | 'invalid_workflow'; problems: Problem[] };
  walk: PhaseVisit[];
  kept?: string;
  /** Of the agent program, if one took part. */
  usage?: Usage;
  /** @internal For a live run. */
  attempts?: { passed: number; of: number; rate: number };
  /** @internal */
  report?: ScenarioReport;
}

/** Thrown by `runScenario` when a scenario does not pass. */
export class ScenarioFailed extends Error {
  override readonly name = 'ScenarioFailed';

  constructor(readonly result: ScenarioResult) {
    super(printable(`${result.name}\n${result.message}`));
  }
}

/** Plays a scenario as the body of a test: it rejects with ScenarioFailed unless the scenario passes. */
export async function runScenario(
  scenario: FoundScenario | string,
  options?: ScenarioOptions,
): Promise<ScenarioResult> {
  const result = await playScenario(scenario, options);
  if (result.status === 'failed') throw new ScenarioFailed(result);
  return result;
}

/** Plays a scenario, given as discovered or by its path, and resolves to its result whether it passes or not. */
export async function playScenario(
  given: FoundScenario | string,
  options: ScenarioOptions = {},
): Promise<ScenarioResult> {
  checkOptions(options, OPTIONS);
  const path = typeof given === 'string' ? resolve(given) : given.file;
  const file = isFolder(path) ? join(path, MANIFEST) : path;
  let about = describeScenario(file);
  let scenario: Scenario;
  try {
    const yaml = openManifest(file);
    about = describeScenario(file, yaml);
    scenario = await loadScenario(yaml, options);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const { problems } = error;
    const kind = error instanceof InvalidWorkflowError ? 'invalid_workflow' : 'malformed';
    const heading = kind === 'malformed' ? `${displayPath(file)} is malformed.` : 'The workflow is not valid.';
    const message = error.code === 'newer' ? error.message : `${heading}\n${error.message}`;
    return { ...about, status: 'failed', message, failure: { kind, problems }, walk: [] };
  }
  return { ...about, ...(await playLoaded(scenario, options)) };
}

/** Plays a scenario that is already loaded, in an environment of its own. */
export async function playLoaded(
  scenario: Scenario,
  options: ScenarioOptions = {},
): Promise<Omit<ScenarioResult, keyof FoundScenario>> {
  const { keep, watch, live, revise } = options;
  const collector = options.account ? new ScenarioReportCollector(scenario) : undefined;
  const runsCommands = live !== undefined || options.runsCommands;
  const environment = new ScenarioEnvironment(scenario, {
    runsCommands,
    inRam: !keep && !runsCommands && options.agent === undefined,
    tape: keep,
    storesFiles: scenario.steps.some(tampersWithStore),
    onCondition: collector?.onCondition,
  });
  try {
    const runner = new StepRunner(scenario, environment, collector?.observer(watch) ?? watch, revise);
    const { failure, usage } = await performAll(environment, runner, options);
    const walk = walkOf(runner.entries);
    const rest = { walk, kept: keep ? environment.root : undefined, usage, report: collector?.finish() };
    if (!failure) return { status: 'passed', ...rest };
    return { status: 'failed', message: describeFailure(failure, walk), failure, ...rest };
  } finally {
    if (!keep) environment.dispose();
  }
}

/** A scenario may test what happens when one of the run's own files is damaged. */
function tampersWithStore({ kind, value }: ScenarioStep): boolean {
  return (kind === 'edit' || kind === 'remove') && (value.path ?? '').includes(STATE_DIR);
}

/** The agents' code is loaded only for a scenario that needs it. */
async function performAll(
  environment: ScenarioEnvironment,
  runner: StepRunner,
  { live, agent, agentPath }: ScenarioOptions,
): Promise<{ failure?: Failure; usage?: Usage }> {
  if (live) return (await import('../agent/live.js')).playLive(environment, runner, live);
  if (agent === undefined) return { failure: await runner.run() };
  const executor = await (await import('../agent/agent-executor.js')).AgentStepExecutor.start(
    environment,
    agent,
    agentPath,
  );
  const failure = await runner.run(executor).finally(() => executor.close());
  return { failure, usage: executor.usage };
}
