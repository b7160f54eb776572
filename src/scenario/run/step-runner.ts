import { RunthroughError, toUserError } from '../../base/errors.js';
import { readIfPresent } from '../../base/fs/files.js';
import type { Entry } from '../../engine/entries.js';
import { contains } from '../../input/encoding.js';
import type { SourceLocation } from '../../input/problems.js';
import { describePath } from '../../input/zod-issues.js';
import { artifactsDirOf, EXECUTION_LOG } from '../../workflow/workflow.js';
import {
  openingCommands,
  RUN,
  type Scenario,
  type ScenarioStep,
  type StepExpectation,
  type StepSource,
} from '../scenario.js';
import type { StepTrace } from '../trace.js';
import { checkConformance, findOrphan, RULES } from './conformance.js';
import type { ScenarioEnvironment } from './environment.js';
import { type ExpectationMismatch, mismatches } from './expectations.js';
import { perform, type StepAction, type StepOutcome, withAllEntries } from './perform-step.js';

/** The first point at which a run diverged from its scenario. */
export interface Failure extends SourceLocation {
  kind: 'step' | 'expectation' | 'conformance';
  /** The step, the key of the expectation, or the rule. */
  what: string;
  expected: string;
  found: string;
  /** The `include` steps that led there, innermost first. */
  included_from: SourceLocation[];
}

/** Called after each step. The start has no `step`. */
export type StepObserver = (result: StepOutcome, step?: StepAction) => void | Promise<void>;

/** Returns the expectation to check, in place of the one that is written. */
export type ExpectationUpdater = (
  step: ScenarioStep<'expect'>,
  environment: ScenarioEnvironment,
  entries: Entry[],
) => Promise<StepExpectation>;

interface StepExecutor {
  perform(step: StepAction): Promise<StepOutcome>;
}

/** Plays a scenario's steps in its environment, and stops at the first that diverges. */
export class StepRunner {
  readonly entries: Entry[] = [];
  /** By run, the top one first. */
  private readonly traces = new Map<string, (StepTrace & { source: StepSource })[]>([[RUN, []]]);

  constructor(
    readonly scenario: Scenario,
    private readonly environment: ScenarioEnvironment,
    private readonly watch?: StepObserver,
    private readonly revise?: ExpectationUpdater,
  ) {}

  /** Plays every step, through `executor` if one is given, and then checks conformance. */
  async run(executor?: StepExecutor): Promise<Failure | undefined> {
    const { steps, source } = this.scenario;
    let failure = await this.begin();
    if (this.refusal) return failure;
    for (const step of steps) {
      failure ??= await this.catchErrors(step.source, step.kind, () =>
        step.kind === 'expect' ? this.expect(step) : this.act(step, executor),
      );
    }
    return failure ?? this.catchErrors(source, 'conformance', () => this.conform());
  }

  begin(): Promise<Failure | undefined> {
    return this.catchErrors(this.scenario.source, 'start', () => this.start());
  }

  /** Adds what one command caused to the trace. */
  record(entries: Entry[], source: StepSource, id = RUN): void {
    if (!this.traces.has(id)) this.traces.set(id, []);
    this.traces.get(id)?.push({ ...this.environment.observe(entries, id), source });
    if (id === RUN) this.entries.push(...entries);
  }

  /** Checks a run that a live agent drove. `cutShort` says why it was stopped, if it did not finish. */
  async judge(expectation: ScenarioStep<'expect'>, cutShort?: string): Promise<Failure | undefined> {
    const stopped = cutShort === undefined ? undefined : { part: [], expected: 'a finished run', found: cutShort };
    const mismatch = this.unexpectedCall() ?? stopped;
    if (mismatch) return failureAt(this.scenario.source, 'step', 'run', mismatch);
    return (await this.expect(expectation)) ?? this.conform();
  }

  /** Set if the scenario expects that no run starts. */
  private get refusal(): string | boolean | undefined {
    const last = this.scenario.steps.at(-1);
    return last?.kind === 'expect' ? last.value.refused : undefined;
  }

  private async start(): Promise<Failure | undefined> {
    const { steps, skip, source } = this.scenario;
    for (const step of openingCommands(steps)) this.environment.scriptCommand(step.value);
    const result = await this.environment.start();
    await this.observe(result, source);
    const mismatch = this.unexpectedCall() ?? outcomeMismatch({ refused: this.refusal }, result);
    const part = [skip.length > 0 ? 'skip' : 'tier'];
    return mismatch && failureAt(source, 'step', 'start', { ...mismatch, part });
  }

  private async act(step: StepAction, executor?: StepExecutor): Promise<Failure | undefined> {
    const result = await (executor?.perform(step) ?? perform(this.environment, step));
    await this.observe(result, step.source, step);
    const wanted = typeof step.value === 'object' ? step.value : {};
    const mismatch = this.unexpectedCall() ?? outcomeMismatch(wanted, result);
    return mismatch && failureAt(step.source, 'step', step.kind, mismatch);
  }

  private async expect(step: ScenarioStep<'expect'>): Promise<Failure | undefined> {
    const { source } = step;
    const { environment } = this;
    const id = await environment.runAt(step.value.in);
    const entries = id === RUN ? this.entries : await environment.runtime.log(id);
    const value = (await this.revise?.(step, environment, entries)) ?? step.value;
    const failures = (await mismatches(environment, entries, value)).map((mismatch) =>
      failureAt(source, 'expectation', describePath(['expect', ...mismatch.part]), mismatch),
    );
    return failures.sort((a, b) => (a.line ?? 0) - (b.line ?? 0))[0];
  }

  private async conform(): Promise<Failure | undefined> {
    const { scenario } = this;
    const { workflow } = scenario;
    const recorded = await this.environment.runtime.log(RUN);
    if (recorded.length !== this.entries.length) {
      const [expected, found] = [`the ${this.entries.length} entries that the steps reported`, `${recorded.length}`];
      return failureAt(scenario.source, 'conformance', 'the ledger', { part: [], expected, found });
    }
    // A step may have changed the execution log, which the run's next command would write again.
    await this.environment.runtime.handle(RUN).open();
    const log = readIfPresent(this.environment.locate(`${artifactsDirOf(workflow, RUN)}/${EXECUTION_LOG}`));
    for (const [id, steps] of this.traces) {
      const executionLog = id === RUN ? (log?.toString() ?? '') : undefined;
      const pinned = id === RUN ? workflow : (await this.environment.runtime.handle(id).read()).workflow;
      const [violation] = checkConformance(pinned, { steps, executionLog });
      if (!violation) continue;
      const mismatch = {
        part: [],
        expected: RULES[violation.rule],
        found: `${id === RUN ? '' : `in ${id}, `}${violation.found}`,
      };
      return failureAt(steps[violation.step]?.source ?? scenario.source, 'conformance', 'conformance', mismatch);
    }
    const found = findOrphan(
      new Map([...this.traces].map(([id, steps]) => [id, steps.flatMap(({ entries }) => entries)])),
    );
    return found === undefined
      ? undefined
      : failureAt(scenario.source, 'conformance', 'conformance', { part: [], expected: RULES.orphan, found });
  }

  private async observe(outcome: StepOutcome, source: StepSource, step?: StepAction): Promise<void> {
    const result = await withAllEntries(this.environment, outcome);
    this.record(result.entries, source);
    for (const { id, entries } of result.children ?? []) this.record(entries, source, id);
    await this.watch?.(result, step);
  }

  /** The Runtime treats an unscripted command or a tracker error as a normal outcome, but the scenario must fail. */
  private unexpectedCall(): ExpectationMismatch | undefined {
    const [command] = this.environment.unscripted;
    const [call] = this.environment.tracker.unexpectedCalls;
    if (command !== undefined) {
      const found = `none. Add a step before this one: - command: { name: ${command}, exit: 0 }`;
      return { part: [], expected: `a scripted result for the command ${command}`, found };
    }
    return call === undefined ? undefined : { part: [], expected: 'only valid tracker calls', found: call };
  }

  private async catchErrors(
    source: StepSource,
    what: string,
    work: () => Promise<Failure | undefined>,
  ): Promise<Failure | undefined> {
    try {
      return await work();
    } catch (thrown) {
      const error = toUserError(thrown);
      if (!(error instanceof RunthroughError)) throw error;
      return failureAt(source, 'step', what, { part: [], expected: 'no error', found: error.message });
    }
  }
}

function failureAt(source: StepSource, kind: Failure['kind'], what: string, mismatch: ExpectationMismatch): Failure {
  const { part, ...sides } = mismatch;
  return { kind, what, ...source.place(part), ...sides, included_from: source.includedFrom };
}

interface ExpectedOutcome {
  blocked?: string | boolean;
  refused?: string | boolean;
  returns?: string;
}

function outcomeMismatch(wanted: object & ExpectedOutcome, result: StepOutcome): ExpectationMismatch | undefined {
  const { outcome, reasons, text = '' } = result;
  const expected = wanted.blocked ? 'blocked' : wanted.refused ? 'refused' : 'accepted';
  const piece = wanted.blocked || wanted.refused;
  const message = reasons.join('\n');
  if (outcome !== expected || (typeof piece === 'string' && !contains(message, piece))) {
    const found = message === '' ? outcome : `${outcome}: ${message}`;
    return { part: [], expected: typeof piece === 'string' ? `${expected} with "${piece}"` : expected, found };
  }
  if (wanted.returns === undefined || contains(text, wanted.returns)) return undefined;
  return { part: ['returns'], expected: `a result that contains "${wanted.returns}"`, found: text.slice(0, 2000) };
}
