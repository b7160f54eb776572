import { RunthroughError, toUserError } from '../../base/errors.js';
import { readIfPresent } from '../../base/fs/files.js';
import type { Entry } from '../../engine/entries.js';
import { contains } from '../../input/encoding.js';
import type { SourceLocation } from '../../input/problems.js';
import { describePath } from '../../input/zod-issues.js';
import type { Result } from '../../runtime/result.js';
import { artifactsDirOf, EXECUTION_LOG } from '../../workflow/workflow.js';
import {
  openingCommands,
  RUN,
  type Scenario,
  type ScenarioStep,
  type StepExpectation,
  type StepSource,
} from '../scenario.js';
import type { TraceStep } from '../trace.js';
import { checkConformance, RULES } from './conformance.js';
import type { ScenarioEnvironment } from './environment.js';
import { type Mismatch, mismatches } from './expectations.js';
import { perform, type StepAction, type StepOutcome } from './perform-step.js';

/** The first point at which a run parted from its scenario. */
export interface Failure extends SourceLocation {
  kind: 'step' | 'expectation' | 'conformance';
  /** The step, the key of the expectation, or the rule. */
  what: string;
  expected: string;
  found: string;
  /** The `include` steps that led there, innermost first. */
  included_from: SourceLocation[];
}

/** Told of each step as it happens. The start has no `step`. */
export type StepObserver = (result: Result, step?: StepAction) => void | Promise<void>;

/** Gives the expectation to hold the run to, in place of the one that is written. */
export type ExpectationUpdater = (
  step: ScenarioStep<'expect'>,
  stage: ScenarioEnvironment,
  entries: Entry[],
) => Promise<StepExpectation>;

export interface StepExecutor {
  perform(step: StepAction): Promise<StepOutcome>;
}

/** Plays a scenario's steps on its stage, and stops at the first that diverges. */
export class StepRunner {
  readonly entries: Entry[] = [];
  private readonly beats: (TraceStep & { source: StepSource })[] = [];

  constructor(
    readonly scenario: Scenario,
    private readonly stage: ScenarioEnvironment,
    private readonly watch?: StepObserver,
    private readonly revise?: ExpectationUpdater,
  ) {}

  /** `performer` does the steps in place of the stage itself. */
  async run(performer?: StepExecutor): Promise<Failure | undefined> {
    const { steps, source } = this.scenario;
    let failure = await this.begin();
    if (this.refusal) return failure;
    for (const step of steps) {
      failure ??= await this.guarded(step.source, step.kind, () =>
        step.kind === 'expect' ? this.expect(step) : this.act(step, performer),
      );
    }
    return failure ?? this.guarded(source, 'conformance', () => this.conform());
  }

  begin(): Promise<Failure | undefined> {
    return this.guarded(this.scenario.source, 'start', () => this.start());
  }

  /** Adds what one command caused to the trace. */
  record(entries: Entry[], source: StepSource): void {
    this.beats.push({ ...this.stage.observe(entries), source });
    this.entries.push(...entries);
  }

  /** The verdict on a run that went its own way. `cutShort` says why it stopped, if not by itself. */
  async judge(expectation: ScenarioStep<'expect'>, cutShort?: string): Promise<Failure | undefined> {
    const stopped =
      cutShort === undefined ? undefined : { part: [], expected: 'a run that comes to its end', found: cutShort };
    const fault = this.edgeFault() ?? stopped;
    if (fault) return failureAt(this.scenario.source, 'step', 'run', fault);
    return (await this.expect(expectation)) ?? this.conform();
  }

  /** Set if the scenario expects that no run starts. */
  private get refusal(): string | boolean | undefined {
    const last = this.scenario.steps.at(-1);
    return last?.kind === 'expect' ? last.value.refused : undefined;
  }

  private async start(): Promise<Failure | undefined> {
    const { steps, skip, source } = this.scenario;
    for (const step of openingCommands(steps)) this.stage.scriptCommand(step.value);
    const result = await this.stage.start();
    await this.note(result, source);
    const divergence = this.edgeFault() ?? outcomeFault({ refused: this.refusal }, result);
    const part = [skip.length > 0 ? 'skip' : 'tier'];
    return divergence && failureAt(source, 'step', 'start', { ...divergence, part });
  }

  private async act(step: StepAction, performer?: StepExecutor): Promise<Failure | undefined> {
    const result = await (performer?.perform(step) ?? perform(this.stage, step));
    await this.note(result, step.source, step);
    const wanted = typeof step.value === 'object' ? step.value : {};
    const divergence = this.edgeFault() ?? outcomeFault(wanted, result);
    return divergence && failureAt(step.source, 'step', step.kind, divergence);
  }

  private async expect(step: ScenarioStep<'expect'>): Promise<Failure | undefined> {
    const { source } = step;
    const value = (await this.revise?.(step, this.stage, this.entries)) ?? step.value;
    const failures = (await mismatches(this.stage, this.entries, value)).map((divergence) =>
      failureAt(source, 'expectation', describePath(['expect', ...divergence.part]), divergence),
    );
    return failures.sort((a, b) => (a.line ?? 0) - (b.line ?? 0))[0];
  }

  private async conform(): Promise<Failure | undefined> {
    const { scenario } = this;
    const { workflow } = scenario;
    const recorded = await this.stage.runtime.log(RUN);
    if (recorded.length !== this.entries.length) {
      const [expected, found] = [`the ${this.entries.length} entries that the steps reported`, `${recorded.length}`];
      return failureAt(scenario.source, 'conformance', 'the ledger', { part: [], expected, found });
    }
    const log = readIfPresent(this.stage.locate(`${artifactsDirOf(workflow, RUN)}/${EXECUTION_LOG}`));
    const [violation] = checkConformance(workflow, { steps: this.beats, executionLog: log?.toString() ?? '' });
    if (!violation) return undefined;
    const divergence = { part: [], expected: RULES[violation.rule], found: violation.found };
    return failureAt(this.beats[violation.beat]?.source ?? scenario.source, 'conformance', 'conformance', divergence);
  }

  private async note(result: Result, source: StepSource, step?: StepAction): Promise<void> {
    this.record(result.entries, source);
    await this.watch?.(result, step);
  }

  /** The Runtime turns a fault at its edges into a verdict, which must not let the scenario pass. */
  private edgeFault(): Mismatch | undefined {
    const [command] = this.stage.unscripted;
    const [fault] = this.stage.tracker.unexpectedCalls;
    if (command !== undefined) {
      const found = `none. Add a step before this one: - command: { name: ${command}, exit: 0 }`;
      return { part: [], expected: `a scripted result for the command ${command}`, found };
    }
    return fault === undefined
      ? undefined
      : { part: [], expected: 'only calls that the tracker expects', found: fault };
  }

  private async guarded(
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

function failureAt(source: StepSource, kind: Failure['kind'], what: string, { part, ...sides }: Mismatch): Failure {
  return { kind, what, ...source.place(part), ...sides, included_from: source.includedFrom };
}

interface Wanted {
  blocked?: string | boolean;
  refused?: string | boolean;
  returns?: string;
}

function outcomeFault(wanted: object & Wanted, result: StepOutcome): Mismatch | undefined {
  const { outcome, reasons, text = '' } = result;
  const expected = wanted.blocked ? 'blocked' : wanted.refused ? 'refused' : 'accepted';
  const piece = wanted.blocked || wanted.refused;
  const said = reasons.join('\n');
  if (outcome !== expected || (typeof piece === 'string' && !contains(said, piece))) {
    const found = said === '' ? outcome : `${outcome}: ${said}`;
    return { part: [], expected: typeof piece === 'string' ? `${expected}, with "${piece}"` : expected, found };
  }
  if (wanted.returns === undefined || contains(text, wanted.returns)) return undefined;
  return { part: ['returns'], expected: `the tool returns "${wanted.returns}"`, found: text.slice(0, 2000) };
}
