import { posix } from 'node:path';
import { memoize } from '../../base/memoize.js';
import { contentOf } from '../../checkout/artifacts/content.js';
import { decode, normalizeText } from '../../input/encoding.js';
import { replaceMarks } from '../../input/markdown/checkboxes.js';
import { inspect } from '../../runtime/facts/file-conditions.js';
import { childAt } from '../../scenario/child-address.js';
import { bytesOf } from '../../scenario/run/perform-step.js';
import type { Scenario, ScenarioStep } from '../../scenario/scenario.js';
import { describeCondition, type FileCondition, leavesIn } from '../../workflow/condition.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { artifactsOf, covers, lookUp, type Workflow } from '../../workflow/workflow.js';
import { atomsOf, type FileConstraint, isAboutContent, type SymbolicFile } from '../explorer/symbolic-file.js';
import { editToMeet, linesToMeet, PLACEHOLDER, UNPARSABLE, withItems } from './fixture-edits.js';

interface GeneratedFile {
  bytes: Buffer;
  /** Whether it has text that comes from no scenario of the suite. */
  isSynthetic: boolean;
}

const isDone = (constraints: FileConstraint[]): boolean =>
  constraints.some(({ condition, holds }) => holds && condition.kind === 'checkboxes_done');

/** Turns symbolic files into real content: a fixture of the suite, an edited one, or else a made-up one. */
export class FixtureGenerator {
  private readonly suiteFixtures = new Map<string, Buffer[]>();
  /** The generator for a child's workflow. */
  readonly ofChild = memoize((child: Workflow): FixtureGenerator => new FixtureGenerator(child, this.scenarios));

  constructor(
    private readonly workflow: Workflow,
    private readonly scenarios: Scenario[],
  ) {
    // Fixtures that passed a gate come first, since they are likely to meet an extension's conditions too.
    const ranked = scenarios.flatMap((scenario) => {
      let passes = false;
      const isOwn = ({ value }: ScenarioStep): boolean =>
        childAt(scenario.workflow, Object(value).in)?.workflow.name === workflow.name;
      return scenario.steps
        .filter(isOwn)
        .toReversed()
        .map((step) => {
          if (step.kind === 'complete') passes = !step.value.blocked && !step.value.refused;
          return { ...step, passes };
        });
    });
    for (const { kind, value } of ranked.sort((a, b) => Number(b.passes) - Number(a.passes))) {
      if ((kind !== 'emit' && kind !== 'edit') || value.artifact === undefined) continue;
      const [name, bytes] = [this.declaredName(normalPath(value.artifact)), bytesOf(value)];
      const known = this.suiteFixtures.get(name) ?? [];
      if (!known.some((other) => other.equals(bytes))) this.suiteFixtures.set(name, [...known, bytes]);
    }
  }

  /** Content that meets the constraints, or undefined if none can be found or made. A list has `items` items, or none. */
  async for(path: string, { empty, constraints }: SymbolicFile, items = 0): Promise<GeneratedFile | undefined> {
    if (empty) return { bytes: Buffer.of(), isSynthetic: false };
    const found = await this.find(path, constraints);
    return found && items > 1 ? this.lengthened(path, found, items) : found;
  }

  /** The same file with lines added to its end, so that it meets the constraints. */
  async appended(path: string, bytes: Buffer, { constraints }: SymbolicFile, items = 0): Promise<GeneratedFile> {
    let text = `${normalizeText(decode(bytes) ?? '')}\n\n${PLACEHOLDER}\n`;
    for (const constraint of constraints) {
      if ((await this.unmet(path, Buffer.from(text), [constraint])).length > 0)
        text += `\n${linesToMeet(constraint, isDone(constraints))}\n`;
    }
    return this.lengthened(path, { bytes: Buffer.from(text), isSynthetic: true }, items);
  }

  private lengthened(path: string, file: GeneratedFile, items: number): GeneratedFile {
    const text = decode(file.bytes) ?? '';
    const sources = this.workflow.phases.flatMap(({ for_each }) => (for_each?.items === path ? for_each : []));
    const longer = sources.reduce((soFar, { field }) => withItems(path, soFar, field, items), text);
    return longer === text ? file : { bytes: Buffer.from(longer), isSynthetic: true };
  }

  private async find(path: string, constraints: FileConstraint[]): Promise<GeneratedFile | undefined> {
    // Prefer a fixture that meets the other conditions, so that the scenario isolates one failure.
    const wanted = this.atomsOn(path).map((condition) => ({ condition, holds: true }));
    const candidates: (GeneratedFile & { failures: number })[] = [];
    for (const bytes of this.suiteFixtures.get(this.declaredName(path)) ?? []) {
      const text = decode(bytes);
      const derived = text === undefined ? [] : [await this.editToMeetAll(path, text, constraints)];
      for (const one of [{ bytes, isSynthetic: false }, ...derived]) {
        if (await this.fits(path, one.bytes, constraints))
          candidates.push({ ...one, failures: (await this.unmet(path, one.bytes, wanted)).length });
      }
    }
    const [best] = candidates.sort((a, b) => Number(a.isSynthetic) - Number(b.isSynthetic) || a.failures - b.failures);
    if (best) return best;
    for (const text of await this.templates(path, constraints)) {
      const { bytes } = await this.editToMeetAll(path, text, constraints);
      if (await this.fits(path, bytes, constraints)) return { bytes, isSynthetic: true };
    }
    return undefined;
  }

  /** The same file with its checkbox marks changed to meet the constraints. */
  ticked(bytes: Buffer, { constraints }: SymbolicFile): GeneratedFile {
    const text = decode(bytes) ?? '';
    const marked = (isDone(constraints) ? ['x', 'X'] : [' ', '~']).map((mark) => replaceMarks(text, () => mark));
    return { bytes: Buffer.from(marked.find((one) => one !== text) ?? text), isSynthetic: false };
  }

  private declaredName(path: string): string {
    return this.workflow.phases.flatMap(artifactsOf).find((name) => covers(name, path)) ?? path;
  }

  private atomsOn(path: string): FileCondition[] {
    const leaves = leavesIn(this.workflow.phases);
    return leaves.flatMap((leaf) => (isAboutContent(leaf) && covers(leaf.file, path) ? atomsOf(leaf) : []));
  }

  async fits(path: string, bytes: Buffer, constraints: FileConstraint[]): Promise<boolean> {
    return !contentOf(this.workflow, path, bytes).empty && (await this.unmet(path, bytes, constraints)).length === 0;
  }

  private async unmet(path: string, bytes: Buffer, constraints: FileConstraint[]): Promise<FileConstraint[]> {
    const file = { path, bytes, size: bytes.length, ...contentOf(this.workflow, path, bytes) };
    if (file.text === undefined) return constraints;
    const reader = { get: () => file, locate: () => path };
    const unmet: FileConstraint[] = [];
    for (const constraint of constraints) {
      const found = await inspect(this.workflow, reader, constraint.condition, path);
      if (found.holds !== constraint.holds) unmet.push(constraint);
    }
    return unmet;
  }

  /** Edits a text to meet the constraints. Removals come first, so that they cannot undo an addition. */
  private async editToMeetAll(path: string, from: string, constraints: FileConstraint[]): Promise<GeneratedFile> {
    let [text, isSynthetic] = [normalizeText(from), false];
    const isBoxes = ({ condition }: FileConstraint): boolean => condition.kind === 'checkboxes_done';
    // An atom that refines another, as a field's value does its presence, is met after it.
    const rank = ({ condition, holds }: FileConstraint): number => (atomsOf(condition).length > 1 ? 2 : Number(holds));
    for (const constraint of constraints.toSorted((a, b) => rank(a) - rank(b))) {
      if ((await this.unmet(path, Buffer.from(text), [constraint])).length === 0) continue;
      text = editToMeet(path, text, constraint);
      isSynthetic ||= constraint.holds && !isBoxes(constraint);
    }
    return { bytes: Buffer.from(text), isSynthetic };
  }

  private async templates(path: string, constraints: FileConstraint[]): Promise<string[]> {
    const required = constraints.filter(({ holds }) => holds);
    const schemas = required.flatMap(({ condition }) => ('schema' in condition ? condition.schema : []));
    if (schemas.length === 0) return [posix.extname(path) === '.json' ? '{}\n' : `${PLACEHOLDER}\n`, UNPARSABLE];
    const { sample } = await import('openapi-sampler');
    return schemas.flatMap((name) => {
      const schema = Object(lookUp(this.workflow.schemas, name));
      return [true, false].flatMap((skipNonRequired) => {
        try {
          return `${JSON.stringify(sample(schema, { skipNonRequired, quiet: true }, schema), null, 2)}\n`;
        } catch {
          return [];
        }
      });
    });
  }
}

/** Describes the fixture that a symbolic file needs, for an error message. */
export function describeSymbolicFile(path: string, { constraints }: SymbolicFile): string {
  const clauses = constraints.map(({ condition, holds }) =>
    describeCondition(holds ? { ...condition, file: path } : { kind: 'not', of: { ...condition, file: path } }),
  );
  return clauses.length > 0 ? `${path}, such that ${clauses.join('; and ')}` : path;
}
