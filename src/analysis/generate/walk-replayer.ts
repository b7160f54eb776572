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
import { UNNAMED } from '../explorer/domain.js';
import { resultKey, type Truth } from '../explorer/symbolic-facts.js';
import type { PathStep } from '../explorer/walk.js';
import { type FixtureGenerator, sketchInWords } from './fixture-generator.js';

/** The real Runtime did not go as the walk does. The message says what it would take. */
export class ReplayDiverged extends Error {}

type FileAct = Extract<PathStep, { kind: 'file' }>;
type CommandAct = Extract<PathStep, { kind: 'command' }>;

/** Plays one of the explorer's walks on the real Runtime, and so writes it as a scenario. */
export class WalkReplayer {
  readonly rehearsal: ScenarioBuilder;
  /** The artifacts whose content was made up. */
  readonly madeUp = new Set<string>();
  private last: Result = { outcome: 'accepted', entries: [], reasons: [] };
  /** The types that were decided by a suite's own widget, and so have another subject than the walk's. */
  private readonly borrowed = new Set<string>();
  /** What extensions made of the last command, and what they are to generate at the next claim. */
  private readonly extensions = new Map<string, { condition: ExtensionCondition; holds: Truth }>();
  private readonly generated: FileAct[] = [];
  private answer?: StepInput;
  private writes = 0;

  /** Decisions are asked for as in `suite`, where it has such steps. */
  constructor(
    setting: ScenarioSetup,
    private readonly standIns: FixtureGenerator,
    private readonly suite: Scenario[] = [],
  ) {
    this.rehearsal = new ScenarioBuilder(setting, (_, condition, holds) => {
      if (condition.kind === 'extension') this.extensions.set(resultKey(condition), { condition, holds });
    });
  }

  /** Starts the run, and follows a scenario's own steps until the run has come this way. */
  async follow({ steps }: Scenario, way: PhaseVisit[]): Promise<void> {
    const { rehearsal } = this;
    const first = openingCommands(steps).length;
    for (const [index, step] of steps.entries()) {
      if (index === first) await rehearsal.start();
      if (index >= first && walkOf(rehearsal.entries).length >= way.length) return;
      if (step.kind !== 'expect') await rehearsal.borrow(step);
    }
  }

  /** Throws Astray. */
  async play(acts: PathStep[]): Promise<void> {
    for (const act of acts) {
      if (act.kind === 'command') await this.command(act);
      else if (act.kind === 'file') await this.file(act);
      else await this.write(act);
    }
  }

  /** Where the run is now, and what its last step caused. */
  async expectation(): Promise<StepExpectation> {
    const { entries, stage } = this.rehearsal;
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

  private async file(act: FileAct): Promise<void> {
    const { path, sketch, phase } = act;
    const { rehearsal, standIns } = this;
    const owner = ownerOf(rehearsal.setting.workflow, path);
    if (coveredBy(owner?.generated ?? [], path)) return void this.generated.push(act);
    const look = rehearsal.stage.artifacts();
    const isThere = look.get(path) !== undefined;
    if (!sketch) return void (isThere && (await rehearsal.put({ artifact: path }, null)));
    const isTick = owner?.id !== phase && isThere;
    const standIn = isTick
      ? standIns.ticked(readFileSync(look.locate(path)), sketch)
      : await standIns.for(path, sketch);
    if (!standIn) throw new ReplayDiverged(`It lacks a fixture for ${sketchInWords(path, sketch)}.`);
    if (standIn.isMadeUp) this.madeUp.add(path);
    await rehearsal.put({ artifact: path }, standIn.bytes.length === 0 ? '' : standIn.bytes);
  }

  private async write({ path, isAllowed }: Extract<PathStep, { kind: 'write' }>): Promise<void> {
    this.last = await this.rehearsal.do({ kind: 'emit', value: { path, text: `Change ${++this.writes}\n` } });
    if ((this.last.outcome === 'accepted') !== isAllowed)
      throw new ReplayDiverged(`The write of ${path} was ${this.last.outcome}.`);
  }

  private async command(act: CommandAct): Promise<void> {
    const { rehearsal } = this;
    const { command, results, outcome, to } = act;
    for (const [name, holds] of results) {
      if (!lookUp(rehearsal.setting.workflow.commands, name)) continue;
      await rehearsal.script(holds === 'unknown' ? { name, error: 'timed out' } : { name, exit: holds ? 0 : 1 });
    }
    const proof = scriptedFor((name) => [...results].find(([key]) => key.startsWith(`${name} `))?.[1]);
    if (proof && rehearsal.setting.workflow.uses.some(({ name, module }) => name === 'proof' && !module))
      await rehearsal.script(proof);
    this.extensions.clear();
    this.last = await (command.kind === 'start' ? rehearsal.start() : rehearsal.do(this.deedFor(command)));
    const lacking = command.kind === 'present' || command.kind === 'answer' ? undefined : await this.lacking(act);
    if (lacking) throw new ReplayDiverged(lacking);
    const now = rehearsal.entries.length > 0 ? await rehearsal.stage.runtime.status(RUN) : undefined;
    const isThere = outcome === 'refused' || (now?.status === to.status && (now.phase ?? undefined) === to.phase);
    if (this.last.outcome !== outcome || !isThere || rehearsal.stage.unscripted.length > 0)
      throw new ReplayDiverged(
        `On real files, ${command.kind} at ${act.phase ?? 'the start'} was ${this.last.outcome}. ${this.last.reasons.join(' ')}`.trim(),
      );
  }

  private deedFor(command: Exclude<CommandAct['command'], { kind: 'start' }>): StepInput {
    const { answer } = this;
    this.answer = undefined;
    if (answer) return answer;
    if (command.kind === 'retract' && command.subject === UNNAMED && this.borrowed.has(command.type ?? ''))
      return { kind: 'retract', value: { type: command.type ?? '' } };
    const { decision = '', options } = command.kind === 'present' ? command.widget : {};
    const [question, reply] = options?.[0]?.subject === UNNAMED ? askingFor(decision, this.suite) : [];
    if (question) this.borrowed.add(decision);
    this.answer = reply;
    if (question) return question;
    const by = { name: this.rehearsal.setting.reviewers[0] ?? '' };
    return stepFromCommand('by' in command ? { ...command, by } : command);
  }

  /** An extension really runs, so it takes the right fixture to make it go as on the walk. */
  private async lacking({ results, phase = 'the start' }: CommandAct): Promise<string | undefined> {
    const look = this.rehearsal.stage.artifacts();
    for (const { path, sketch } of this.generated.splice(0)) {
      const { bytes } = look.get(path) ?? {};
      const isAsSketched =
        !bytes || (sketch && !sketch.empty && (await this.standIns.fits(path, bytes, sketch.traits)));
      const wanted = sketch && !sketch.empty ? sketchInWords(path, sketch) : `no ${path}`;
      if (!isAsSketched) return `It lacks a fixture at ${phase} from which the extension generates ${wanted}.`;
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
