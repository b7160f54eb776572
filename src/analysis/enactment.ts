import { readFileSync } from 'node:fs';
import type { Entry } from '../engine/entries.js';
import { isMapping } from '../input/faults.js';
import type { Result } from '../runtime/result.js';
import { deedOf } from '../scenario/deed-of.js';
import type { Deed } from '../scenario/perform.js';
import { Rehearsal } from '../scenario/rehearsal.js';
import { type Expectation, openingCommands, RUN, type Scenario, type Setting } from '../scenario/scenario.js';
import { isOwn, matcherOf, type Stride, walkOf } from '../scenario/trace.js';
import { coveredBy, lookUp, ownerOf } from '../workflow/workflow.js';
import { UNNAMED } from './layout.js';
import { type StandIns, sketchInWords } from './stand-ins.js';
import type { Act } from './walk.js';

/** The real Runtime did not go as the walk does. The message says what it would take. */
export class Astray extends Error {}

type CommandAct = Extract<Act, { kind: 'command' }>;

/** Plays one of the explorer's walks on the real Runtime, and so writes it as a scenario. */
export class Enactment {
  readonly rehearsal: Rehearsal;
  /** The artifacts whose content was made up. */
  readonly madeUp = new Set<string>();
  private last: Result = { outcome: 'accepted', entries: [], reasons: [] };
  /** The types that were decided by a suite's own widget, and so have another subject than the walk's. */
  private readonly borrowed = new Set<string>();
  private answer?: Deed;
  private writes = 0;

  /** Decisions are asked for as in `suite`, where it has such steps. */
  constructor(
    setting: Setting,
    private readonly standIns: StandIns,
    private readonly suite: Scenario[] = [],
  ) {
    this.rehearsal = new Rehearsal(setting);
  }

  /** Starts the run, and follows a scenario's own steps until the run has come this way. */
  async follow({ steps }: Scenario, way: Stride[]): Promise<void> {
    const { rehearsal } = this;
    const first = openingCommands(steps).length;
    for (const [index, step] of steps.entries()) {
      if (index === first) await rehearsal.start();
      if (index >= first && walkOf(rehearsal.entries).length >= way.length) return;
      if (step.kind !== 'expect') await rehearsal.borrow(step);
    }
  }

  /** Throws Astray. */
  async play(acts: Act[]): Promise<void> {
    for (const act of acts) {
      if (act.kind === 'command') await this.command(act);
      else if (act.kind === 'file') await this.file(act);
      else await this.write(act);
    }
  }

  /** Where the run is now, and what its last step caused. */
  async expectation(): Promise<Expectation> {
    const { entries, stage } = this.rehearsal;
    if (entries.length === 0)
      return { refused: /invariant/.test(this.last.reasons.join()) ? 'An invariant promises' : true };
    const { status, phase } = await stage.runtime.status(RUN);
    const events = this.last.entries.filter((entry: Entry) => isOwn(entry)).map(matcherOf);
    return {
      status,
      phase: phase ?? undefined,
      phases: walkOf(entries),
      events: events.length > 0 ? events : undefined,
    };
  }

  private async file({ path, sketch, phase }: Extract<Act, { kind: 'file' }>): Promise<void> {
    const { rehearsal, standIns } = this;
    const owner = ownerOf(rehearsal.setting.workflow, path);
    if (coveredBy(owner?.generated ?? [], path)) return;
    const look = rehearsal.stage.artifacts();
    const isThere = look.get(path) !== undefined;
    if (!sketch) return void (isThere && (await rehearsal.put({ artifact: path }, null)));
    const isTick = owner?.id !== phase && isThere;
    const standIn = isTick
      ? standIns.ticked(readFileSync(look.locate(path)), sketch)
      : await standIns.for(path, sketch);
    if (!standIn) throw new Astray(`It lacks a fixture for ${sketchInWords(path, sketch)}.`);
    if (standIn.isMadeUp) this.madeUp.add(path);
    await rehearsal.put({ artifact: path }, standIn.bytes.length === 0 ? '' : standIn.bytes);
  }

  private async write({ path, isAllowed }: Extract<Act, { kind: 'write' }>): Promise<void> {
    this.last = await this.rehearsal.do({ kind: 'emit', value: { path, text: `Change ${++this.writes}\n` } });
    if ((this.last.outcome === 'accepted') !== isAllowed)
      throw new Astray(`The write of ${path} was ${this.last.outcome}.`);
  }

  private async command(act: CommandAct): Promise<void> {
    const { rehearsal } = this;
    const { command, results, outcome, to } = act;
    for (const [name, holds] of results) {
      if (!lookUp(rehearsal.setting.workflow.commands, name)) continue;
      await rehearsal.script(holds === 'unknown' ? { name, error: 'timed out' } : { name, exit: holds ? 0 : 1 });
    }
    this.last = await (command.kind === 'start' ? rehearsal.start() : rehearsal.do(this.deedFor(command)));
    const now = rehearsal.entries.length > 0 ? await rehearsal.stage.runtime.status(RUN) : undefined;
    const isThere = outcome === 'refused' || (now?.status === to.status && (now.phase ?? undefined) === to.phase);
    if (this.last.outcome !== outcome || !isThere || rehearsal.stage.unscripted.length > 0)
      throw new Astray(this.need(act));
  }

  private deedFor(command: Exclude<CommandAct['command'], { kind: 'start' }>): Deed {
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
    return deedOf('by' in command ? { ...command, by } : command);
  }

  /** An extension's condition cannot be scripted, so it takes a fixture that makes it come out as on the walk. */
  private need({ command, results, phase }: CommandAct): string {
    const { commands } = this.rehearsal.setting.workflow;
    const open = [...results].filter(([key]) => !lookUp(commands, key));
    const wanted = open.map(([key, holds]) => `${key.split(' ', 1)[0]} is ${holds}`).join(' and ');
    const files = [...this.madeUp].join(', ') || 'its files';
    const went =
      `${command.kind} at ${phase ?? 'the start'} was ${this.last.outcome}. ${this.last.reasons.join(' ')}`.trim();
    return open.length > 0
      ? `It lacks a fixture for ${files}, such that ${wanted} at ${phase ?? 'the start'}.`
      : `On the real files, ${went}`;
  }
}

/** A suite's own two steps that have a decision of this type recorded. */
function askingFor(type: string, suite: Scenario[]): Deed[] {
  for (const { steps } of suite) {
    for (const [index, { kind, value }] of steps.entries()) {
      const next = steps[index + 1];
      const asks =
        kind === 'call' &&
        value.tool === 'reviewer_select' &&
        !value.refused &&
        isMapping(value.args) &&
        value.args.decision === type;
      if (asks && next?.kind === 'answer' && next.value.choose && !next.value.refused)
        return [
          { kind, value },
          { kind: next.kind, value: { choose: next.value.choose } },
        ];
    }
  }
  return [];
}
