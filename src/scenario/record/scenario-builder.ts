import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { entryAt, makeFolder, removeFolder } from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import type { Entry } from '../../engine/entries.js';
import { contains } from '../../input/encoding.js';
import type { Result } from '../../runtime/result.js';
import { commandsRunBy, filesReadBy, leavesIn, typesReadBy } from '../../workflow/condition.js';
import { artifactPathOf } from '../../workflow/privacy.js';
import type { Workflow } from '../../workflow/workflow.js';
import { type EnvironmentOptions, ScenarioEnvironment } from '../run/environment.js';
import { bytesOf, perform, type StepInput } from '../run/perform-step.js';
import {
  FIXTURES,
  RUN,
  type Scenario,
  type ScenarioSetup,
  type ScenarioStep,
  type StepExpectation,
} from '../scenario.js';

/** An artifact, or a file of the project. */
export type BuildTarget = { artifact: string } | { path: string };

/** Writes a scenario by playing it, so that each step can depend on what the real Runtime has made of those before. */
export class ScenarioBuilder {
  /** Holds the fixtures until the scenario is saved. */
  readonly folder = mkdtempSync(join(tmpdir(), 'runthrough-'));
  readonly environment: ScenarioEnvironment;
  readonly steps: StepInput[] = [];
  readonly entries: Entry[] = [];
  private readonly fixtures = new Map<string, string>();

  constructor(
    readonly setup: ScenarioSetup,
    onCondition?: EnvironmentOptions['onCondition'],
  ) {
    this.environment = new ScenarioEnvironment(setup, { inRam: true, onCondition });
  }

  async start(): Promise<Result> {
    const result = await this.environment.start();
    this.entries.push(...result.entries);
    return result;
  }

  /** Does a step, and notes it with the outcome that it had, unless another is `expected`. */
  async addStep(deed: StepInput, expected?: Pick<Result, 'outcome' | 'reasons'>): Promise<Result> {
    const result = await perform(this.environment, deed);
    const { outcome, reasons } = expected ?? result;
    const piece = outcome === 'blocked' && nameIn(reasons, this.setup.workflow);
    const said = outcome === 'accepted' || typeof deed.value !== 'object' ? {} : { [outcome]: piece || true };
    this.steps.push(
      (typeof deed.value === 'object' ? { ...deed, value: { ...deed.value, ...said } } : deed) as StepInput,
    );
    this.entries.push(...result.entries);
    return result;
  }

  /** Does another scenario's step, with a copy of its fixture. */
  async copyStep(deed: StepInput): Promise<void> {
    if (deed.kind === 'command') return this.scriptCommand(deed.value);
    const { kind, value } = deed;
    const hasFixture = (kind === 'emit' || kind === 'edit') && value.fixture !== undefined;
    const own = hasFixture && {
      ...value,
      fixture: this.fixture(value.artifact ? { artifact: value.artifact } : { path: value.path ?? '' }, bytesOf(value)),
    };
    await this.addStep(own ? ({ kind, value: own } as StepInput) : deed);
  }

  /** Gives a command its result from now on, unless it has that one. */
  async scriptCommand(value: ScenarioStep<'command'>['value']): Promise<void> {
    const before = JSON.stringify(this.environment.results.get(value.name));
    this.environment.scriptCommand(value);
    if (before !== JSON.stringify(this.environment.results.get(value.name)))
      this.steps.push({ kind: 'command', value });
  }

  /** The agent writes the file if the guard lets it, and else the world does. With `by`, the agent gets past the guard. */
  async setFile(target: BuildTarget, content: Buffer | string | null, by?: 'agent'): Promise<void> {
    const where = this.locate(target);
    if (content === null) return void (await this.addStep({ kind: 'remove', value: { ...where, by } }));
    const value = {
      ...where,
      ...(typeof content === 'string' ? { text: content } : { fixture: this.fixture(where, content) }),
    };
    if (!by && (await this.addStep({ kind: 'emit', value })).outcome === 'accepted') return;
    if (!by) this.steps.pop();
    await this.addStep({ kind: 'edit', value: { ...value, by } });
  }

  locate(target: BuildTarget): BuildTarget & { path: string } {
    return 'path' in target ? target : { ...target, path: artifactPathOf(this.setup.workflow, RUN, target.artifact) };
  }

  /** A file of this content among the fixtures, named after its target. */
  fixture(target: BuildTarget, bytes: Buffer): string {
    const key = `${sha256(bytes)} ${posix.extname('artifact' in target ? target.artifact : target.path)}`;
    const known = this.fixtures.get(key);
    if (known) return known;
    // Flat, since a run may have had a file and a folder of one name at different times.
    const { name, ext } = posix.parse(('artifact' in target ? target.artifact : target.path).replace(/[/\\]/g, '-'));
    const numbered = (number: number): string => {
      const file = join(this.folder, FIXTURES, `${name.slice(-100)}${number > 1 ? `-${number}` : ''}${ext}`);
      return entryAt(file) ? numbered(number + 1) : file;
    };
    const file = numbered(1);
    makeFolder(dirname(file));
    writeFileSync(file, bytes);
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

/** What fell short, by its name in the workflow, which outlasts any wording of the reasons. */
function nameIn(reasons: string[], { phases }: Workflow): string | undefined {
  const [said = ''] = reasons[0]?.split('\n', 1) ?? [];
  const leaves = leavesIn(phases);
  const quoted = leaves.flatMap((leaf) => ('headings' in leaf ? leaf.headings : 'text' in leaf ? [leaf.text] : []));
  const words = said.split(/[\s,]+/).map((word) => word.replace(/[.:]$/, ''));
  const names = [
    ...leaves.flatMap((leaf) => [...commandsRunBy(leaf), ...typesReadBy(leaf)]),
    ...phases.flatMap(({ artifacts_out }) => artifacts_out),
    ...leaves.flatMap(filesReadBy),
  ];
  return quoted.find((text) => contains(said, `"${text}"`)) ?? words.find((word) => names.includes(word));
}
