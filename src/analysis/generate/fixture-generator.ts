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
import { type FileConstraint, isAboutContent, partsOf, type SymbolicFile } from '../explorer/symbolic-file.js';

/** Something that fits no schema, because it does not parse. */
const UNPARSABLE = '{\n';

export interface GeneratedFile {
  bytes: Buffer;
  /** Whether it holds words that no scenario of the suite has. */
  isMadeUp: boolean;
}

/** Gives the explorer's files their content: a suite's own fixture, one derived from it, or at last a made-up one. */
export class FixtureGenerator {
  private readonly stock = new Map<string, Buffer[]>();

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
      const known = this.stock.get(name) ?? [];
      if (!known.some((other) => other.equals(bytes))) this.stock.set(name, [...known, bytes]);
    }
  }

  /** Undefined if nothing can be found or made that is as sketched. */
  async for(path: string, { empty, traits }: SymbolicFile): Promise<GeneratedFile | undefined> {
    if (empty) return { bytes: Buffer.of(), isMadeUp: false };
    // A draft that is sound in all else shows best what one fault does.
    const wanted = this.questionsOn(path).map((condition) => ({ condition, holds: true }));
    const candidates: (GeneratedFile & { faults: number })[] = [];
    for (const bytes of this.stock.get(this.declared(path)) ?? []) {
      const text = decode(bytes)?.text;
      const derived = text === undefined ? [] : [await this.fitted(path, text, traits)];
      for (const one of [{ bytes, isMadeUp: false }, ...derived]) {
        if (await this.fits(path, one.bytes, traits))
          candidates.push({ ...one, faults: (await this.unmet(path, one.bytes, wanted)).length });
      }
    }
    const [best] = candidates.sort((a, b) => Number(a.isMadeUp) - Number(b.isMadeUp) || a.faults - b.faults);
    if (best) return best;
    for (const text of await this.blanks(path, traits)) {
      const { bytes } = await this.fitted(path, text, traits);
      if (await this.fits(path, bytes, traits)) return { bytes, isMadeUp: true };
    }
    return undefined;
  }

  /** The same file with other checkbox marks, which leave it as sketched. */
  ticked(bytes: Buffer, { traits }: SymbolicFile): GeneratedFile {
    const text = decode(bytes)?.text ?? '';
    const isDone = traits.some(({ condition, holds }) => holds && condition.kind === 'checkboxes_done');
    const marked = (isDone ? ['x', 'X'] : [' ', '~']).map((mark) => replaceMarks(text, () => mark));
    return { bytes: Buffer.from(marked.find((one) => one !== text) ?? text), isMadeUp: false };
  }

  private declared(path: string): string {
    return this.workflow.phases.flatMap(artifactsOf).find((name) => covers(name, path)) ?? path;
  }

  private questionsOn(path: string): FileCondition[] {
    const leaves = leavesIn(this.workflow.phases);
    return leaves.flatMap((leaf) => (isAboutContent(leaf) && covers(leaf.file, path) ? partsOf(leaf) : []));
  }

  async fits(path: string, bytes: Buffer, traits: FileConstraint[]): Promise<boolean> {
    return !contentOf(path, bytes, false).empty && (await this.unmet(path, bytes, traits)).length === 0;
  }

  private async unmet(path: string, bytes: Buffer, traits: FileConstraint[]): Promise<FileConstraint[]> {
    const file = { path, bytes, size: bytes.length, ...contentOf(path, bytes, false) };
    const look = { get: () => file, locate: () => path };
    const unmet: FileConstraint[] = [];
    for (const trait of traits) {
      const found = file.text === undefined ? undefined : await inspect(this.workflow, look, trait.condition, path);
      if (found?.holds !== trait.holds) unmet.push(trait);
    }
    return unmet;
  }

  /** What must go goes first, so that it takes nothing with it that must stay. */
  private async fitted(path: string, from: string, traits: FileConstraint[]): Promise<GeneratedFile> {
    let [text, isMadeUp] = [clean(from), false];
    const isBoxes = ({ condition }: FileConstraint): boolean => condition.kind === 'checkboxes_done';
    const rank = (trait: FileConstraint): number => (isBoxes(trait) ? 2 : Number(trait.holds));
    for (const trait of traits.toSorted((a, b) => rank(a) - rank(b))) {
      if ((await this.unmet(path, Buffer.from(text), [trait])).length === 0) continue;
      text = altered(text, trait);
      isMadeUp ||= trait.holds && !isBoxes(trait);
    }
    return { bytes: Buffer.from(text), isMadeUp };
  }

  private async blanks(path: string, traits: FileConstraint[]): Promise<string[]> {
    const schemas = traits.flatMap(({ condition, holds }) => (holds && 'schema' in condition ? condition.schema : []));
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
export function sketchInWords(path: string, { traits }: SymbolicFile): string {
  const clauses = traits.map(({ condition, holds }) =>
    describeCondition(holds ? { ...condition, file: path } : { kind: 'not', of: { ...condition, file: path } }),
  );
  return clauses.length > 0 ? `${path}, such that ${clauses.join('; and ')}` : path;
}
