import { posix } from 'node:path';
import { contentOf } from '../../checkout/artifacts/content.js';
import { decode, normalizeText } from '../../input/encoding.js';
import { checkboxesOf, replaceMarks } from '../../input/markdown/checkboxes.js';
import { withoutSection } from '../../input/markdown/sections.js';
import { inspect } from '../../runtime/facts/file-conditions.js';
import { bytesOf } from '../../scenario/run/perform-step.js';
import type { Scenario } from '../../scenario/scenario.js';
import { describeCondition, type FileCondition, leavesIn } from '../../workflow/condition.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { artifactsOf, covers, lookUp, type Workflow } from '../../workflow/workflow.js';
import { atomsOf, type FileConstraint, isAboutContent, type SymbolicFile } from '../explorer/symbolic-file.js';

/** Text that matches no schema, because it does not parse. */
const UNPARSABLE = '{\n';
const PLACEHOLDER = 'Placeholder text.';

interface GeneratedFile {
  bytes: Buffer;
  /** Whether it has text that comes from no scenario of the suite. */
  isSynthetic: boolean;
}

/** Turns symbolic files into real content: a fixture of the suite, an edited one, or else a made-up one. */
export class FixtureGenerator {
  private readonly suiteFixtures = new Map<string, Buffer[]>();

  constructor(
    private readonly workflow: Workflow,
    scenarios: Scenario[],
  ) {
    // Fixtures that passed a gate come first, since they are likely to meet an extension's conditions too.
    const ranked = scenarios.flatMap(({ steps }) => {
      let passes = false;
      return steps.toReversed().map((step) => {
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

  /** Content that meets the constraints, or undefined if none can be found or made. */
  async for(path: string, { empty, constraints }: SymbolicFile): Promise<GeneratedFile | undefined> {
    if (empty) return { bytes: Buffer.of(), isSynthetic: false };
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
    const isDone = constraints.some(({ condition, holds }) => holds && condition.kind === 'checkboxes_done');
    const marked = (isDone ? ['x', 'X'] : [' ', '~']).map((mark) => replaceMarks(text, () => mark));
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
    return !contentOf(path, bytes, false).empty && (await this.unmet(path, bytes, constraints)).length === 0;
  }

  private async unmet(path: string, bytes: Buffer, constraints: FileConstraint[]): Promise<FileConstraint[]> {
    const file = { path, bytes, size: bytes.length, ...contentOf(path, bytes, false) };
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
    const rank = (constraint: FileConstraint): number => (isBoxes(constraint) ? 2 : Number(constraint.holds));
    for (const constraint of constraints.toSorted((a, b) => rank(a) - rank(b))) {
      if ((await this.unmet(path, Buffer.from(text), [constraint])).length === 0) continue;
      text = editToMeet(text, constraint);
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

function editToMeet(text: string, { condition, holds }: FileConstraint): string {
  const plus = (more: string): string => `${text.trimEnd()}\n\n${more}\n`.trimStart();
  const [first] = checkboxesOf(text);
  switch (condition.kind) {
    case 'file_has_sections': {
      const [heading = ''] = condition.headings;
      const rest = withoutSection(text, heading);
      if (holds) return `${rest.trimEnd()}\n\n## ${heading.replace(/^#+\s+/, '')}\n\n${PLACEHOLDER}\n`;
      return rest.trim() ? rest : `${PLACEHOLDER}\n`;
    }
    case 'file_contains':
      return holds ? plus(condition.text) : text.replaceAll(normalizeText(condition.text), '…');
    case 'file_has_checkboxes': {
      const lines = new Set(checkboxesOf(text).map(({ line }) => line - 1));
      const unboxed = text
        .split('\n')
        .map((line, index) => (lines.has(index) ? line.replace(/\[.{0,3}?\] ?/, '') : line));
      return holds ? plus(`- [ ] ${PLACEHOLDER}`) : unboxed.join('\n');
    }
    case 'checkboxes_done':
      return replaceMarks(text, ({ line, mark }) => (holds ? 'x' : line === first?.line ? ' ' : mark));
    default:
      return holds ? text : UNPARSABLE;
  }
}

/** Describes the fixture that a symbolic file needs, for an error message. */
export function describeSymbolicFile(path: string, { constraints }: SymbolicFile): string {
  const clauses = constraints.map(({ condition, holds }) =>
    describeCondition(holds ? { ...condition, file: path } : { kind: 'not', of: { ...condition, file: path } }),
  );
  return clauses.length > 0 ? `${path}, such that ${clauses.join('; and ')}` : path;
}
