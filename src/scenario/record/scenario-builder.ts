import { join, posix } from 'node:path';
import { entryAt, removeFolder, replaceFile, temporaryFolder } from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import type { Entry } from '../../engine/entries.js';
import { contains } from '../../input/encoding.js';
import type { Result } from '../../runtime/result.js';
import { commandsRunBy, filesReadBy, leavesIn, typesReadBy } from '../../workflow/condition.js';
import { artifactPathOf } from '../../workflow/privacy.js';
import type { Workflow } from '../../workflow/workflow.js';
import { childAt } from '../child-address.js';
import { type EnvironmentOptions, ScenarioEnvironment } from '../run/environment.js';
import { addressIn, bytesOf, perform, type ScenarioStepInput, withAllEntries } from '../run/perform-step.js';
import {
  FIXTURES,
  RUN,
  type Scenario,
  type ScenarioSetup,
  type ScenarioStep,
  type StepExpectation,
} from '../scenario.js';

/** An artifact, or a file of the project. */
type BuildTarget = ({ artifact: string } | { path: string }) & { in?: string };

/** Builds a scenario by playing it, so that each step can depend on the real outcome of those before. */
export class ScenarioBuilder {
  /** Holds the fixtures until the scenario is saved. */
  readonly folder = temporaryFolder('fixtures');
  readonly environment: ScenarioEnvironment;
  readonly steps: ScenarioStepInput[] = [];
  readonly entries: Entry[] = [];
  private readonly fixtures = new Map<string, string>();

  constructor(
    readonly setup: ScenarioSetup,
    onCondition?: EnvironmentOptions['onCondition'],
  ) {
    this.environment = new ScenarioEnvironment(setup, { inRam: true, onCondition });
  }

  async start(): Promise<Result> {
    const result = await withAllEntries(this.environment, await this.environment.start());
    this.entries.push(...result.entries);
    return result;
  }

  /** Performs a step, and adds it with its actual outcome, unless another is `expected`. */
  async addStep(step: ScenarioStepInput, expected?: Pick<Result, 'outcome' | 'reasons'>): Promise<Result> {
    const result = await withAllEntries(this.environment, await perform(this.environment, step));
    const { outcome, reasons } = expected ?? result;
    const piece =
      outcome === 'blocked' &&
      nameIn(reasons, childAt(this.setup.workflow, addressIn(step))?.workflow ?? this.setup.workflow);
    const assertion = outcome === 'accepted' ? {} : { [outcome]: piece || true };
    const value = typeof step.value === 'object' ? { ...step.value, ...assertion } : step.value;
    this.steps.push({ ...step, value } as ScenarioStepInput);
    this.entries.push(...result.entries);
    return result;
  }

  /** Adds another scenario's step, with a copy of its fixture. */
  async copyStep(step: ScenarioStepInput): Promise<void> {
    if (step.kind === 'command') return this.scriptCommand(step.value);
    const { kind, value } = step;
    if ((kind !== 'emit' && kind !== 'edit') || value.fixture === undefined) return void (await this.addStep(step));
    const target = value.artifact ? { artifact: value.artifact } : { path: value.path ?? '' };
    await this.addStep({ kind, value: { ...value, fixture: this.fixture(target, bytesOf(value)) } });
  }

  /** Scripts a command's result from now on. Adds no step if the result is unchanged. */
  async scriptCommand(value: ScenarioStep<'command'>['value']): Promise<void> {
    const before = JSON.stringify(this.environment.results.get(value.name));
    this.environment.scriptCommand(value);
    if (before !== JSON.stringify(this.environment.results.get(value.name)))
      this.steps.push({ kind: 'command', value });
  }

  /** Adds an `emit` if the guard allows it, and else an `edit` or `remove`. With `by`, the agent bypasses the guard. */
  async setFile(target: BuildTarget, content: Buffer | string | null, by?: 'agent'): Promise<void> {
    const where = this.locate(target);
    if (content === null) return void (await this.addStep({ kind: 'remove', value: { ...where, by } }));
    const source = typeof content === 'string' ? { text: content } : { fixture: this.fixture(where, content) };
    const value = { ...where, ...source };
    if (!by && (await this.addStep({ kind: 'emit', value })).outcome === 'accepted') return;
    if (!by) this.steps.pop();
    await this.addStep({ kind: 'edit', value: { ...value, by } });
  }

  private locate(target: BuildTarget): BuildTarget & { path: string } {
    const { workflow } = this.setup;
    if ('path' in target) return target;
    return {
      ...target,
      path: artifactPathOf(workflow, RUN, (childAt(workflow, target.in)?.folder ?? '') + target.artifact),
    };
  }

  /** Returns a fixture file with this content, named after its target. */
  private fixture(target: BuildTarget, bytes: Buffer): string {
    const path = 'artifact' in target ? target.artifact : target.path;
    const key = `${sha256(bytes)} ${posix.extname(path)}`;
    const known = this.fixtures.get(key);
    if (known) return known;
    // The name is flattened, since a run may have had a file and a folder of the same name at different times.
    const { name, ext } = posix.parse(path.replace(/[/\\]/g, '-'));
    const numbered = (number: number): string => {
      const file = join(this.folder, FIXTURES, `${name.slice(-100)}${number > 1 ? `-${number}` : ''}${ext}`);
      return entryAt(file) ? numbered(number + 1) : file;
    };
    const file = numbered(1);
    replaceFile(file, bytes, { sync: false });
    this.fixtures.set(key, file);
    return file;
  }

  /** The steps so far as a scenario that can be played. */
  asScenario(expect: StepExpectation): Scenario {
    const source = { path: [], place: () => ({ file: this.folder }), includedFrom: [] };
    const steps = [...this.steps, { kind: 'expect' as const, value: expect }].map((step) => ({ ...step, source }));
    return { ...this.setup, steps, source };
  }

  close(): void {
    this.environment.dispose();
    removeFolder(this.folder);
  }
}

/** The file, heading, command or type that the first reason names. Matching on it survives a rewording. */
function nameIn(reasons: string[], { phases }: Workflow): string | undefined {
  const [reason = ''] = reasons[0]?.split('\n', 1) ?? [];
  const leaves = leavesIn(phases);
  const quoted = leaves.flatMap((leaf) => ('headings' in leaf ? leaf.headings : 'text' in leaf ? [leaf.text] : []));
  const words = reason.split(/[\s,]+/).map((word) => word.replace(/[.:]$/, ''));
  const names = [
    ...leaves.flatMap((leaf) => [...commandsRunBy(leaf), ...typesReadBy(leaf)]),
    ...phases.flatMap(({ artifacts_out }) => artifacts_out),
    ...leaves.flatMap(filesReadBy),
  ];
  return quoted.find((text) => contains(reason, `"${text}"`)) ?? words.find((word) => names.includes(word));
}
