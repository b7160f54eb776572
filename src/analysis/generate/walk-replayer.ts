import { readFileSync } from 'node:fs';
import { isMapping } from '../../input/zod-issues.js';
import { scriptedFor } from '../../proof/workflow/scripted.js';
import type { Result } from '../../runtime/result.js';
import { ScenarioBuilder } from '../../scenario/record/scenario-builder.js';
import { stepFromCommand } from '../../scenario/record/step-from-command.js';
import type { StepInput } from '../../scenario/run/perform-step.js';
import {
  openingCommands,
  RUN,
  type Scenario,
  type ScenarioSetup,
  type StepExpectation,
} from '../../scenario/scenario.js';
import { isOwn, matcherOf, type PhaseVisit, walkOf } from '../../scenario/trace.js';
import { describeCondition, type ExtensionCondition, filesReadBy } from '../../workflow/condition.js';
import { coveredBy, lookUp, ownerOf } from '../../workflow/workflow.js';
import { OTHER_SUBJECT } from '../explorer/domain.js';
import type { PathStep } from '../explorer/state-path.js';
import { resultKey, type Truth } from '../explorer/symbolic-facts.js';
import { describeSymbolicFile, type FixtureGenerator } from './fixture-generator.js';

/** The real Runtime did not go as the walk does. The message says what it would take. */
export class ReplayDiverged extends Error {}

type FileStep = Extract<PathStep, { kind: 'file' }>;
type CommandStep = Extract<PathStep, { kind: 'command' }>;

/** Plays one of the explorer's walks on the real Runtime, and so writes it as a scenario. */
export class WalkReplayer {
  readonly builder: ScenarioBuilder;
  /** The artifacts whose content was made up. */
  readonly madeUp = new Set<string>();
  private last: Result = { outcome: 'accepted', entries: [], reasons: [] };
  /** The types that were decided by a suite's own widget, and so have another subject than the walk's. */
  private readonly borrowed = new Set<string>();
  /** What extensions made of the last command, and what they are to generate at the next claim. */
  private readonly extensions = new Map<string, { condition: ExtensionCondition; holds: Truth }>();
  private readonly generated: FileStep[] = [];
  private answer?: StepInput;
  private writes = 0;

  /** Decisions are asked for as in `suite`, where it has such steps. */
  constructor(
    setting: ScenarioSetup,
    private readonly fixtures: FixtureGenerator,
    private readonly suite: Scenario[] = [],
  ) {
    this.builder = new ScenarioBuilder(setting, (_, condition, holds) => {
      if (condition.kind === 'extension') this.extensions.set(resultKey(condition), { condition, holds });
    });
  }

  /** Starts the run, and follows a scenario's own steps until the run has come this way. */
  async follow({ steps }: Scenario, way: PhaseVisit[]): Promise<void> {
    const { builder } = this;
    const first = openingCommands(steps).length;
    for (const [index, step] of steps.entries()) {
      if (index === first) await builder.start();
      if (index >= first && walkOf(builder.entries).length >= way.length) return;
      if (step.kind !== 'expect') await builder.borrow(step);
    }
  }

  /** Throws Astray. */
  async play(steps: PathStep[]): Promise<void> {
    for (const step of steps) {
      if (step.kind === 'command') await this.command(step);
      else if (step.kind === 'file') await this.file(step);
      else await this.write(step);
    }
  }

  /** Where the run is now, and what its last step caused. */
  async expectation(): Promise<StepExpectation> {
    const { entries, stage } = this.builder;
    if (entries.length === 0)
      return { refused: /invariant/.test(this.last.reasons.join()) ? 'An invariant promises' : true };
    const { status, phase } = await stage.runtime.status(RUN);
    const events = this.last.entries.filter(isOwn).map(matcherOf);
    return {
      status,
      phase: phase ?? undefined,
      phases: walkOf(entries),
      events: events.length > 0 ? events : undefined,
    };
  }

  private async file(step: FileStep): Promise<void> {
    const { path, file, phase } = step;
    const { builder, fixtures } = this;
    const owner = ownerOf(builder.setting.workflow, path);
    if (coveredBy(owner?.generated ?? [], path)) return void this.generated.push(step);
    const look = builder.stage.artifacts();
    const isThere = look.get(path) !== undefined;
    if (!file) return void (isThere && (await builder.put({ artifact: path }, null)));
    const isTick = owner?.id !== phase && isThere;
    const fixture = isTick ? fixtures.ticked(readFileSync(look.locate(path)), file) : await fixtures.for(path, file);
    if (!fixture) throw new ReplayDiverged(`It lacks a fixture for ${describeSymbolicFile(path, file)}.`);
    if (fixture.isSynthetic) this.madeUp.add(path);
    await builder.put({ artifact: path }, fixture.bytes.length === 0 ? '' : fixture.bytes);
  }

  private async write({ path, isAllowed }: Extract<PathStep, { kind: 'write' }>): Promise<void> {
    this.last = await this.builder.do({ kind: 'emit', value: { path, text: `Change ${++this.writes}\n` } });
    if ((this.last.outcome === 'accepted') !== isAllowed)
      throw new ReplayDiverged(`The write of ${path} was ${this.last.outcome}.`);
  }

  private async command(step: CommandStep): Promise<void> {
    const { builder } = this;
    const { command, results, outcome, to } = step;
    for (const [name, holds] of results) {
      if (!lookUp(builder.setting.workflow.commands, name)) continue;
      await builder.script(holds === 'unknown' ? { name, error: 'timed out' } : { name, exit: holds ? 0 : 1 });
    }
    const proof = scriptedFor((name) => [...results].find(([key]) => key.startsWith(`${name} `))?.[1]);
    if (proof && builder.setting.workflow.uses.some(({ name, module }) => name === 'proof' && !module))
      await builder.script(proof);
    this.extensions.clear();
    this.last = await (command.kind === 'start' ? builder.start() : builder.do(this.inputFor(command)));
    const lacking = command.kind === 'present' || command.kind === 'answer' ? undefined : await this.lacking(step);
    if (lacking) throw new ReplayDiverged(lacking);
    const now = builder.entries.length > 0 ? await builder.stage.runtime.status(RUN) : undefined;
    const isThere = outcome === 'refused' || (now?.status === to.status && (now.phase ?? undefined) === to.phase);
    if (this.last.outcome !== outcome || !isThere || builder.stage.unscripted.length > 0)
      throw new ReplayDiverged(
        `On real files, ${command.kind} at ${step.phase ?? 'the start'} was ${this.last.outcome}. ${this.last.reasons.join(' ')}`.trim(),
      );
  }

  private inputFor(command: Exclude<CommandStep['command'], { kind: 'start' }>): StepInput {
    const { answer } = this;
    this.answer = undefined;
    if (answer) return answer;
    if (command.kind === 'retract' && command.subject === OTHER_SUBJECT && this.borrowed.has(command.type ?? ''))
      return { kind: 'retract', value: { type: command.type ?? '' } };
    const { decision = '', options } = command.kind === 'present' ? command.widget : {};
    const [question, reply] = options?.[0]?.subject === OTHER_SUBJECT ? askingFor(decision, this.suite) : [];
    if (question) this.borrowed.add(decision);
    this.answer = reply;
    if (question) return question;
    const by = { name: this.builder.setting.reviewers[0] ?? '' };
    return stepFromCommand('by' in command ? { ...command, by } : command);
  }

  /** An extension really runs, so it takes the right fixture to make it go as on the walk. */
  private async lacking({ results, phase = 'the start' }: CommandStep): Promise<string | undefined> {
    const look = this.builder.stage.artifacts();
    for (const { path, file } of this.generated.splice(0)) {
      const { bytes } = look.get(path) ?? {};
      const matches = !bytes || (file && !file.empty && (await this.fixtures.fits(path, bytes, file.constraints)));
      const wanted = file && !file.empty ? describeSymbolicFile(path, file) : `no ${path}`;
      if (!matches) return `It lacks a fixture at ${phase} from which the extension generates ${wanted}.`;
    }
    for (const [key, { condition, holds }] of this.extensions) {
      const wanted = results.get(key) ?? holds;
      const files = filesReadBy(condition).join(', ') || 'the project';
      const clause = describeCondition(wanted === true ? condition : { kind: 'not', of: condition });
      if (wanted === holds) continue;
      const empty = filesReadBy(condition).find((path) => look.get(path)?.empty);
      return empty !== undefined && wanted === true
        ? `It takes an empty ${empty} that meets ${condition.name}. Emit an empty one, and expect "blocked: ${empty} is empty".`
        : `It lacks a fixture for ${files}, such that at ${phase} ${clause} (${condition.name} is ${wanted}).`;
    }
    return undefined;
  }
}

/** A suite's own two steps that have a decision of this type recorded. */
function askingFor(type: string, suite: Scenario[]): StepInput[] {
  for (const { steps } of suite) {
    for (const [index, { kind, value }] of steps.entries()) {
      const next = steps[index + 1];
      const asks = kind === 'call' && value.tool === 'reviewer_select' && !value.refused;
      if (asks && next?.kind === 'answer' && !next.value.refused && typeChosen(value.args, next.value.choose) === type)
        return [
          { kind, value },
          { kind: next.kind, value: { choose: next.value.choose } },
        ];
    }
  }
  return [];
}

function typeChosen(args: unknown, [id]: string[] = []): unknown {
  if (id === undefined || !isMapping(args)) return undefined;
  const option = [args.options]
    .flat()
    .filter(isMapping)
    .find((one) => String(one.id) === id);
  return option?.opens ? undefined : (option?.decision ?? args.decision);
}
