import { readFileSync } from 'node:fs';
import { currentChildren } from '../../engine/state.js';
import { isMapping } from '../../input/zod-issues.js';
import { scriptedFor } from '../../proof/workflow/scripted.js';
import type { Result } from '../../runtime/result.js';
import { addressOf, type ChildStep } from '../../scenario/child-address.js';
import { ScenarioBuilder } from '../../scenario/record/scenario-builder.js';
import { inChild, stepFromCommand } from '../../scenario/record/step-from-command.js';
import type { ScenarioStepInput } from '../../scenario/run/perform-step.js';
import {
  openingCommands,
  RUN,
  type Scenario,
  type ScenarioSetup,
  type StepExpectation,
} from '../../scenario/scenario.js';
import { isRunEvent, matcherOf, type PhaseVisit, walkOf } from '../../scenario/trace.js';
import { callOf, childFolder, FEEDBACK_CHILD } from '../../workflow/children.js';
import { describeCondition, type ExtensionCondition, filesReadBy } from '../../workflow/condition.js';
import { coveredBy, lookUp, ownerOf, phaseOf, type Workflow } from '../../workflow/workflow.js';
import { OTHER_SUBJECT } from '../explorer/domain.js';
import type { PathStep } from '../explorer/state-path.js';
import { resultKey, type TruthValue } from '../explorer/symbolic-facts.js';
import { describeSymbolicFile, type FixtureGenerator } from './fixture-generator.js';

/** The real Runtime did not follow the path. The message says what is missing. */
export class ReplayDiverged extends Error {}

type FileStep = Extract<PathStep, { kind: 'file' }>;
type CommandStep = Extract<PathStep, { kind: 'command' }>;

/** The run that steps are replayed on: the top one, or a child. */
interface Target {
  id: string;
  workflow: Workflow;
  fixtures: FixtureGenerator;
  steps: ChildStep[];
  address?: string;
  /** For the folder of each child on the path, the folders of the real children that did what it does. */
  folders: Map<string, string[]>;
}

/** Replays one of the explorer's paths on the real Runtime, and records it as a scenario. */
export class WalkReplayer {
  readonly builder: ScenarioBuilder;
  /** The artifacts whose content was made up. */
  readonly madeUp = new Set<string>();
  private last: Result = { outcome: 'accepted', entries: [], reasons: [] };
  /** Decision types that were recorded with a widget from the suite, whose subject is not the path's. */
  private readonly borrowed = new Set<string>();
  /** The results of extension conditions during the last command. */
  private readonly extensions = new Map<string, { condition: ExtensionCondition; holds: TruthValue }>();
  /** The files that extensions should generate at the next claim. */
  private readonly generated: FileStep[] = [];
  private answer?: ScenarioStepInput;
  private writes = 0;
  private target: Target;

  /** Where `suite` has steps that ask for a decision, those are reused. */
  constructor(
    setting: ScenarioSetup,
    fixtures: FixtureGenerator,
    private readonly suite: Scenario[] = [],
  ) {
    this.target = { id: RUN, workflow: setting.workflow, fixtures, steps: [], folders: new Map() };
    this.builder = new ScenarioBuilder(setting, (_, condition, holds) => {
      if (condition.kind === 'extension') this.extensions.set(resultKey(condition), { condition, holds });
    });
  }

  /** Starts the run, and copies a scenario's steps until the run has visited as many phases as `way` has. */
  async follow({ steps }: Scenario, way: PhaseVisit[]): Promise<void> {
    const { builder } = this;
    const first = openingCommands(steps).length;
    for (const [index, step] of steps.entries()) {
      if (index === first) await builder.start();
      if (index >= first && walkOf(builder.entries).length >= way.length) return;
      if (step.kind !== 'expect') await builder.copyStep(step);
    }
  }

  /** Throws `ReplayDiverged` if a step has another outcome than on the path. */
  async play(steps: PathStep[]): Promise<void> {
    for (const step of steps) {
      if (step.kind === 'command') await this.command(step);
      else if (step.kind === 'file') await this.file(step);
      else if (step.kind === 'children') await this.children(step);
      else await this.write(step);
    }
  }

  /** The scenario's final `expect`: where the run is, and the events of its last step. */
  async expectation(): Promise<StepExpectation> {
    const { entries, environment } = this.builder;
    if (entries.length === 0) return { refused: this.last.code === 'invariant' ? 'An invariant promises' : true };
    const { status, phase } = await environment.runtime.status(RUN);
    const events = this.last.entries.filter(isRunEvent).map(matcherOf);
    const phases = walkOf(entries);
    return { status, phase: phase ?? undefined, phases, events: events.length > 0 ? events : undefined };
  }

  /** A real run may have more children than the path. Each of those does what one on the path does. */
  private async children({ children }: Extract<PathStep, { kind: 'children' }>): Promise<void> {
    const { target: parent, builder } = this;
    const { state } = await builder.environment.runtime.handle(parent.id).open();
    const phase = phaseOf(parent.workflow, state.phase);
    const items = children.filter(({ name }) => name !== FEEDBACK_CHILD);
    for (const { name } of children) parent.folders.set(childFolder(phase, name), []);
    for (const [index, { id, name }] of (currentChildren(state) ?? []).entries()) {
      const isNamed = phase.parallel || name === FEEDBACK_CHILD;
      const named = children.find((child) => child.name === name || child.alike.includes(name));
      const child = (isNamed ? named : items[index]) ?? items.at(-1) ?? children[0];
      const workflow = callOf(phase, name)?.workflow;
      if (!child || !workflow) continue;
      parent.folders.get(childFolder(phase, child.name))?.push(childFolder(phase, name));
      const steps = [...parent.steps, { phase: phase.id, name }];
      const [fixtures, address] = [parent.fixtures.ofChild(workflow), addressOf(builder.setup.workflow, steps)];
      if (!(await builder.environment.runtime.has(id))) throw new ReplayDiverged(`The child ${address} did not start.`);
      this.target = { id, workflow, fixtures, steps, address, folders: new Map() };
      await this.play(child.steps.slice(1));
    }
    this.target = parent;
  }

  private async file(step: FileStep): Promise<void> {
    const { workflow, folders } = this.target;
    if (coveredBy(ownerOf(workflow, step.path)?.generated ?? [], step.path)) return void this.generated.push(step);
    const [folder = '', real = ['']] = [...folders].find(([one]) => step.path.startsWith(one)) ?? [];
    for (const one of real) await this.realFile({ ...step, path: one + step.path.slice(folder.length) });
  }

  private async realFile({ path, file, how, items }: FileStep): Promise<void> {
    const { builder } = this;
    const { id, fixtures, address } = this.target;
    const reader = builder.environment.artifacts(id);
    const [exists, artifact] = [reader.get(path) !== undefined, { artifact: path, in: address }];
    if (!file) return void (exists && (await builder.setFile(artifact, null)));
    const before = how && exists ? readFileSync(reader.locate(path)) : undefined;
    const amended =
      before && (how === 'ticked' ? fixtures.ticked(before, file) : await fixtures.appended(path, before, file, items));
    const fixture = amended ?? (await fixtures.for(path, file, items));
    if (!fixture) throw new ReplayDiverged(`It lacks a fixture for ${describeSymbolicFile(path, file)}.`);
    if (fixture.isSynthetic) this.madeUp.add(path);
    await builder.setFile(artifact, fixture.bytes.length === 0 ? '' : fixture.bytes);
    if (how) this.last = { outcome: 'accepted', entries: [], reasons: [] };
  }

  private addStep(step: ScenarioStepInput): Promise<Result> {
    return this.builder.addStep(inChild(step, this.target.address));
  }

  private async write({ path, isAllowed }: Extract<PathStep, { kind: 'write' }>): Promise<void> {
    this.last = await this.addStep({ kind: 'emit', value: { path, text: `Change ${++this.writes}\n` } });
    if ((this.last.outcome === 'accepted') !== isAllowed)
      throw new ReplayDiverged(`The write of ${path} was ${this.last.outcome}.`);
  }

  private async command(step: CommandStep): Promise<void> {
    const { builder } = this;
    const { command, results, outcome, to } = step;
    const { id, workflow } = this.target;
    for (const [name, holds] of results) {
      if (!lookUp(workflow.commands, name)) continue;
      await builder.scriptCommand(holds === 'unknown' ? { name, error: 'timed out' } : { name, exit: holds ? 0 : 1 });
    }
    const proof = scriptedFor((name) => [...results].find(([key]) => key.startsWith(`${name} `))?.[1]);
    if (proof && workflow.uses.some(({ name, module }) => name === 'proof' && !module))
      await builder.scriptCommand(proof);
    this.extensions.clear();
    this.last = await (command.kind === 'start' ? builder.start() : this.addStep(this.inputFor(command)));
    const missing =
      command.kind === 'present' || command.kind === 'answer' ? undefined : await this.missingFixture(step);
    if (missing) throw new ReplayDiverged(missing);
    const now = builder.entries.length > 0 ? await builder.environment.runtime.status(id) : undefined;
    const hasArrived = outcome === 'refused' || (now?.status === to.status && (now.phase ?? undefined) === to.phase);
    if (this.last.outcome !== outcome || !hasArrived || builder.environment.unscripted.length > 0)
      throw new ReplayDiverged(
        `On real files, ${command.kind} at ${step.phase ?? 'the start'} was ${this.last.outcome}. ${this.last.reasons.join(' ')}`.trim(),
      );
  }

  private inputFor(command: Exclude<CommandStep['command'], { kind: 'start' }>): ScenarioStepInput {
    const { answer } = this;
    this.answer = undefined;
    if (answer) return answer;
    if (command.kind === 'retract' && command.subject === OTHER_SUBJECT && this.borrowed.has(command.type ?? ''))
      return { kind: 'retract', value: { type: command.type ?? '' } };
    const { decision = '', options } = command.kind === 'present' ? command.widget : {};
    const [question, reply] = options?.[0]?.subject === OTHER_SUBJECT ? decisionSteps(decision, this.suite) : [];
    if (question) this.borrowed.add(decision);
    this.answer = reply;
    if (question) return question;
    const by = { name: this.builder.setup.reviewers[0] ?? '' };
    return stepFromCommand('by' in command ? { ...command, by } : command);
  }

  /** Extensions really run, so their results depend on the fixtures. Says which fixture is missing, if any. */
  private async missingFixture({ results, phase = 'the start' }: CommandStep): Promise<string | undefined> {
    const { id, fixtures } = this.target;
    const reader = this.builder.environment.artifacts(id);
    for (const { path, file } of this.generated.splice(0)) {
      const { bytes } = reader.get(path) ?? {};
      const matches = !bytes || (file && !file.empty && (await fixtures.fits(path, bytes, file.constraints)));
      const wanted = file && !file.empty ? describeSymbolicFile(path, file) : `no ${path}`;
      if (!matches) return `It lacks a fixture at ${phase} from which the extension generates ${wanted}.`;
    }
    for (const [key, { condition, holds }] of this.extensions) {
      const wanted = results.get(key) ?? holds;
      if (wanted === holds) continue;
      const files = filesReadBy(condition).join(', ') || 'the project';
      const clause = describeCondition(wanted === true ? condition : { kind: 'not', of: condition });
      const empty = filesReadBy(condition).find((path) => reader.get(path)?.empty);
      return empty !== undefined && wanted === true
        ? `It needs an empty ${empty} that meets ${condition.name}. Emit one, and expect "blocked: ${empty} is empty".`
        : `It lacks a fixture for ${files}, such that at ${phase} ${clause} (${condition.name} is ${wanted}).`;
    }
    return undefined;
  }
}

/** The two steps with which a scenario of the suite asks for and records a decision of this type. */
function decisionSteps(type: string, suite: Scenario[]): ScenarioStepInput[] {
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
