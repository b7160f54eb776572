import { posix } from 'node:path';
import { contentOf } from '../../checkout/artifacts/content.js';
import { clean, decode } from '../../input/encoding.js';
import { checkboxesOf, replaceMarks } from '../../input/markdown/checkboxes.js';
import { withoutSection } from '../../input/markdown/sections.js';
import { inspect } from '../../runtime/facts/file-conditions.js';
import { bytesOf } from '../../scenario/run/perform-step.js';
import type { Scenario } from '../../scenario/scenario.js';
import { describeCondition, type FileCondition, leavesIn } from '../../workflow/condition.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { artifactsOf, covers, lookUp, type Workflow } from '../../workflow/workflow.js';
import { atomsOf, type FileConstraint, isAboutContent, type SymbolicFile } from '../explorer/symbolic-file.js';

/** Something that fits no schema, because it does not parse. */
const UNPARSABLE = '{\n';

export interface GeneratedFile {
  bytes: Buffer;
  /** Whether it holds words that no scenario of the suite has. */
  isSynthetic: boolean;
}

/** Gives the explorer's files their content: a suite's own fixture, one derived from it, or at last a made-up one. */
export class FixtureGenerator {
  private readonly suiteFixtures = new Map<string, Buffer[]>();

  constructor(
    private readonly workflow: Workflow,
    scenarios: Scenario[],
  ) {
    // Drafts that got through come first, since they are likely to meet an extension's conditions too.
    const drafts = scenarios.flatMap(({ steps }) => {
      let passes = false;
      return steps.toReversed().map((step) => {
        if (step.kind === 'complete') passes = !step.value.blocked && !step.value.refused;
        return { ...step, passes };
      });
    });
    for (const { kind, value } of drafts.sort((a, b) => Number(b.passes) - Number(a.passes))) {
      if ((kind !== 'emit' && kind !== 'edit') || value.artifact === undefined) continue;
      const [name, bytes] = [this.declared(normalPath(value.artifact)), bytesOf(value)];
      const known = this.suiteFixtures.get(name) ?? [];
      if (!known.some((other) => other.equals(bytes))) this.suiteFixtures.set(name, [...known, bytes]);
    }
  }

  /** Undefined if nothing can be found or made that is as sketched. */
  async for(path: string, { empty, constraints }: SymbolicFile): Promise<GeneratedFile | undefined> {
    if (empty) return { bytes: Buffer.of(), isSynthetic: false };
    // A draft that is sound in all else shows best what one fault does.
    const wanted = this.questionsOn(path).map((condition) => ({ condition, holds: true }));
    const candidates: (GeneratedFile & { failures: number })[] = [];
    for (const bytes of this.suiteFixtures.get(this.declared(path)) ?? []) {
      const text = decode(bytes)?.text;
      const derived = text === undefined ? [] : [await this.fitted(path, text, constraints)];
      for (const one of [{ bytes, isSynthetic: false }, ...derived]) {
        if (await this.fits(path, one.bytes, constraints))
          candidates.push({ ...one, failures: (await this.unmet(path, one.bytes, wanted)).length });
      }
    }
    const [best] = candidates.sort((a, b) => Number(a.isSynthetic) - Number(b.isSynthetic) || a.failures - b.failures);
    if (best) return best;
    for (const text of await this.blanks(path, constraints)) {
      const { bytes } = await this.fitted(path, text, constraints);
      if (await this.fits(path, bytes, constraints)) return { bytes, isSynthetic: true };
    }
    return undefined;
  }

  /** The same file with other checkbox marks, which leave it as sketched. */
  ticked(bytes: Buffer, { constraints }: SymbolicFile): GeneratedFile {
    const text = decode(bytes)?.text ?? '';
    const isDone = constraints.some(({ condition, holds }) => holds && condition.kind === 'checkboxes_done');
    const marked = (isDone ? ['x', 'X'] : [' ', '~']).map((mark) => replaceMarks(text, () => mark));
    return { bytes: Buffer.from(marked.find((one) => one !== text) ?? text), isSynthetic: false };
  }

  private declared(path: string): string {
    return this.workflow.phases.flatMap(artifactsOf).find((name) => covers(name, path)) ?? path;
  }

  private questionsOn(path: string): FileCondition[] {
    const leaves = leavesIn(this.workflow.phases);
    return leaves.flatMap((leaf) => (isAboutContent(leaf) && covers(leaf.file, path) ? atomsOf(leaf) : []));
  }

  async fits(path: string, bytes: Buffer, constraints: FileConstraint[]): Promise<boolean> {
    return !contentOf(path, bytes, false).empty && (await this.unmet(path, bytes, constraints)).length === 0;
  }

  private async unmet(path: string, bytes: Buffer, constraints: FileConstraint[]): Promise<FileConstraint[]> {
    const file = { path, bytes, size: bytes.length, ...contentOf(path, bytes, false) };
    const look = { get: () => file, locate: () => path };
    const unmet: FileConstraint[] = [];
    for (const constraint of constraints) {
      const found =
        file.text === undefined ? undefined : await inspect(this.workflow, look, constraint.condition, path);
      if (found?.holds !== constraint.holds) unmet.push(constraint);
    }
    return unmet;
  }

  /** What must go goes first, so that it takes nothing with it that must stay. */
  private async fitted(path: string, from: string, constraints: FileConstraint[]): Promise<GeneratedFile> {
    let [text, isSynthetic] = [clean(from), false];
    const isBoxes = ({ condition }: FileConstraint): boolean => condition.kind === 'checkboxes_done';
    const rank = (constraint: FileConstraint): number => (isBoxes(constraint) ? 2 : Number(constraint.holds));
    for (const constraint of constraints.toSorted((a, b) => rank(a) - rank(b))) {
      if ((await this.unmet(path, Buffer.from(text), [constraint])).length === 0) continue;
      text = altered(text, constraint);
      isSynthetic ||= constraint.holds && !isBoxes(constraint);
    }
    return { bytes: Buffer.from(text), isSynthetic };
  }

  private async blanks(path: string, constraints: FileConstraint[]): Promise<string[]> {
    const schemas = constraints.flatMap(({ condition, holds }) =>
      holds && 'schema' in condition ? condition.schema : [],
    );
    if (schemas.length === 0) return [posix.extname(path) === '.json' ? '{}\n' : 'A stand-in.\n', UNPARSABLE];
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

function altered(text: string, { condition, holds }: FileConstraint): string {
  const plus = (more: string): string => `${text.trimEnd()}\n\n${more}\n`.trimStart();
  const [first] = checkboxesOf(text);
  switch (condition.kind) {
    case 'file_has_sections': {
      const [heading = ''] = condition.headings;
      const rest = withoutSection(text, heading);
      return holds
        ? `${rest.trimEnd()}\n\n## ${heading.replace(/^#+\s+/, '')}\n\nA stand-in.\n`
        : rest.trim()
          ? rest
          : 'A stand-in.\n';
    }
    case 'file_contains':
      return holds ? plus(condition.text) : text.replaceAll(clean(condition.text), '…');
    case 'file_has_checkboxes': {
      const lines = new Set(checkboxesOf(text).map(({ line }) => line - 1));
      const unboxed = text
        .split('\n')
        .map((line, index) => (lines.has(index) ? line.replace(/\[.{0,3}?\] ?/, '') : line));
      return holds ? plus('- [ ] A stand-in.') : unboxed.join('\n');
    }
    case 'checkboxes_done':
      return replaceMarks(text, ({ line, mark }) => (holds ? 'x' : line === first?.line ? ' ' : mark));
    default:
      return holds ? text : UNPARSABLE;
  }
}

/** What a fixture would have to be. */
export function describeSymbolicFile(path: string, { constraints }: SymbolicFile): string {
  const clauses = constraints.map(({ condition, holds }) =>
    describeCondition(holds ? { ...condition, file: path } : { kind: 'not', of: { ...condition, file: path } }),
  );
  return clauses.length > 0 ? `${path}, such that ${clauses.join('; and ')}` : path;
}
