import { memoizeWeakly } from '../../base/memoize.js';
import { plural } from '../../base/text/plural.js';
import type { CodeChange } from '../change/change.js';
import type { TreeFiles } from '../change/tree-files.js';
import type { ReportedTest } from '../runners/types.js';
import { type Assertion, assertionsOf } from '../syntax/assertions.js';
import { definitionOf, definitionsIn, type TestDefinition } from '../syntax/definitions.js';
import type { SourceFile } from '../syntax/source.js';
import type { ProofFinding } from '../types.js';

/** Two bodies that share this fraction of their trigrams count as one test that was renamed. */
const MIN_SIMILARITY = 0.6;
const MAX_COMPARISONS = 250_000;

const bodyOf = ({ source, body }: TestDefinition): string => source.normalized(body);
const titleOf = ({ scope, name }: TestDefinition): string => [...scope, name].join(' > ');

/** Keys that identify a test across a change, from the strongest to the weakest. */
const IDENTITIES: ((one: TestDefinition) => string)[] = [
  (one) => `${one.source.path} ${titleOf(one)} ${bodyOf(one)}`,
  (one) => `${one.source.path} ${titleOf(one)}`,
  bodyOf,
  (one) => `${one.source.path} ${one.name}`,
  titleOf,
];

/** Finds a reported test's definition in a tree. */
export async function locateTest(files: TreeFiles, test: ReportedTest): Promise<TestDefinition | undefined> {
  const source = test.file === undefined || test.names.length === 0 ? undefined : await files.source(test.file);
  return source && definitionOf(source, test.names);
}

/** Pairs each test definition in the changed files with what it became. */
export class TestPairing {
  /** From each old definition in a changed file to what it became. */
  readonly successors = new Map<TestDefinition, TestDefinition>();
  private readonly unchanged: Set<TestDefinition>;
  private readonly defined: Set<TestDefinition>;

  private constructor(
    private readonly before: SourceFile[],
    private readonly after: SourceFile[],
  ) {
    const [old, fresh] = [new Set(before.flatMap(definitionsIn)), new Set(after.flatMap(definitionsIn))];
    this.defined = new Set(fresh);
    const pair = (from: TestDefinition, to: TestDefinition | undefined): void => {
      if (!to) return;
      this.successors.set(from, to);
      old.delete(from);
      fresh.delete(to);
    };
    for (const identity of IDENTITIES) {
      const waiting = new Map<string, TestDefinition[]>();
      for (const one of fresh) waiting.set(identity(one), [...(waiting.get(identity(one)) ?? []), one]);
      for (const one of old) pair(one, waiting.get(identity(one))?.shift());
    }
    if (old.size * fresh.size <= MAX_COMPARISONS) for (const one of old) pair(one, mostAlike(one, [...fresh]));
    const whole = ({ source, node }: TestDefinition): string => source.normalized(node);
    this.unchanged = new Set([...this.successors].flatMap(([from, to]) => (whole(from) === whole(to) ? to : [])));
  }

  static async of(change: CodeChange): Promise<TestPairing> {
    const sourcesIn = async (files: TreeFiles): Promise<SourceFile[]> => {
      const sources: SourceFile[] = [];
      for (const { path, inTests } of change.files) {
        const source = inTests && !path.includes('node_modules/') ? await files.source(path) : undefined;
        if (source) sources.push(source);
      }
      return sources;
    };
    return new TestPairing(await sourcesIn(change.old), await sourcesIn(change.now));
  }

  /** Whether the change wrote or edited this definition. */
  isTouched(definition: TestDefinition): boolean {
    return this.defined.has(definition) && !this.unchanged.has(definition);
  }

  /** An assertion is not lost if it moved to another test, or if its values moved into a table of cases. */
  lostAssertions(): ProofFinding[] {
    const edited = [...this.successors].filter(([, to]) => !this.unchanged.has(to));
    if (edited.length === 0) return [];
    const assertionsIn = (sources: SourceFile[]): string[] =>
      sources.flatMap(definitionsIn).flatMap((test) => assertionsOf(test).map(({ text }) => text));
    const literalsIn = (sources: SourceFile[]): string[] =>
      sources.flatMap(({ tokens }) => tokens.flatMap(({ literal }) => literal ?? []));
    const isGone = fewerOf(assertionsIn(this.before), assertionsIn(this.after));
    const isValueGone = fewerOf(literalsIn(this.before), literalsIn(this.after));
    return edited.flatMap(([from, to]): ProofFinding | [] => {
      const [was, is] = [assertionsOf(from), assertionsOf(to)];
      const exact = (all: Assertion[]): number => all.filter(({ isLoose }) => !isLoose).length;
      if (is.length >= was.length && exact(is) >= exact(was)) return [];
      const isInTable = ({ literals, text }: Assertion): boolean =>
        exact(is) > 0 && !bodyOf(to).includes(text) && literals.length > 0 && !literals.some(isValueGone);
      const lost = was.filter((one) => isGone(one.text) && !isInTable(one));
      if (lost.length === 0) return [];
      const fewer = `had ${plural(was.length, 'assertion')} that could fail, and now has ${is.length}`;
      const message = `"${titleOf(to)}" ${is.length < was.length ? fewer : 'now checks less than it did'}.`;
      return { kind: 'assertions_lost', message, test: titleOf(to), file: to.source.path, line: to.line };
    });
  }
}

/** Returns a check of whether an item occurs less often than it did. */
function fewerOf(before: string[], after: string[]): (item: string) => boolean {
  const balance = new Map<string, number>();
  for (const item of before) balance.set(item, (balance.get(item) ?? 0) - 1);
  for (const item of after) balance.set(item, (balance.get(item) ?? 0) + 1);
  return (item) => (balance.get(item) ?? 0) < 0;
}

const trigrams = memoizeWeakly((test: TestDefinition): Set<string> => {
  const tokens = bodyOf(test).split(' ');
  return new Set(tokens.slice(2).map((_, at) => tokens.slice(at, at + 3).join(' ')));
});

/** Short tests look alike whatever they check, so the candidate must also keep the old one's values. */
function mostAlike(old: TestDefinition, candidates: TestDefinition[]): TestDefinition | undefined {
  const own = [...trigrams(old)];
  const values = assertionsOf(old).flatMap(({ literals }) => literals);
  const scored = candidates.map((one) => ({
    one,
    share: own.filter((gram) => trigrams(one).has(gram)).length / Math.max(own.length, 1),
  }));
  const keepsValues = ({ source, node }: TestDefinition): boolean =>
    values.every((value) => source.literalsIn(node).includes(value));
  return scored.sort((a, b) => b.share - a.share).find(({ one, share }) => share >= MIN_SIMILARITY && keepsValues(one))
    ?.one;
}
