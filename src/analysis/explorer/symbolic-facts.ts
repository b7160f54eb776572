// The engine's `Facts` with no real files or commands behind them. Each open question is a branch point, and `branches`
// runs the engine again for every combination of answers.

import { memoizeWeakly } from '../../base/memoize.js';
import { matchesWrites } from '../../checkout/write-scope.js';
import type { PlannedChild } from '../../engine/entries.js';
import type {
  ArtifactFacts,
  CommandResult,
  ConditionResult,
  Facts,
  FilesToCompare,
  ListItem,
} from '../../engine/facts.js';
import type { Decision } from '../../engine/state.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { describeCondition, type ExtensionCondition, type FileCondition } from '../../workflow/condition.js';
import { coveredBy, type ForEach } from '../../workflow/workflow.js';
import type { SearchBudget } from './budget.js';
import type { DecisionVariable, ExplorerDomain } from './domain.js';
import { atomsOf, differ, impliedBy, type SymbolicFile } from './symbolic-file.js';

/** A condition's value: true, false, or `unknown` if it cannot be evaluated. */
export type TruthValue = ConditionResult['holds'];

/** How a phase changed an earlier phase's artifact. */
export type Amendment = 'ticked' | 'appended';

/** A file that a phase changed without owning it: a project file, or an artifact. `file` is what it left. */
type SymbolicChange = { written: string } | { amended: string; how?: Amendment; file?: SymbolicFile | null };

const HASH = 'same';
const UNCONSTRAINED: SymbolicFile = { empty: false, constraints: [] };
const PRESENCES = [UNCONSTRAINED, null, { ...UNCONSTRAINED, empty: true }];
const RESULTS: TruthValue[] = [true, false, 'unknown'];

/** Thrown when an open question is asked outside `branches`, where nothing may be chosen. */
export const UNDECIDED = Symbol('undecided');

/** Facts that are chosen on first use, and then stay fixed. The collections are immutable, so copies are cheap. */
export class SymbolicFacts implements Facts {
  readonly now = '2000-01-01T00:00:00.000Z';
  /** A file that is not here is absent, unless it is `open`. */
  files: ReadonlyMap<string, SymbolicFile | null> = new Map();
  /** The files that the agent is working on. */
  open: readonly string[] = [];
  changes: readonly SymbolicChange[] = [];
  /** Which of the current phase's decisions should be in effect. */
  variables: ReadonlyMap<DecisionVariable, boolean> = new Map();
  /** Results of named commands and extension conditions. They last for one engine command only. */
  results: ReadonlyMap<string, TruthValue> = new Map();
  /** For each child of the current phase whose ending has been chosen, the index of that ending. */
  endings: ReadonlyMap<string, number> = new Map();
  private chooser?: (count: number) => number;

  constructor(
    readonly domain: ExplorerDomain,
    private readonly budget: SearchBudget,
  ) {}

  copy(path: string): string {
    return path;
  }

  with(
    change: Partial<Pick<SymbolicFacts, 'files' | 'open' | 'changes' | 'variables' | 'results' | 'endings'>>,
  ): SymbolicFacts {
    const facts = new SymbolicFacts(this.domain, this.budget);
    facts.files = change.files ?? this.files;
    facts.open = change.open ?? this.open;
    facts.changes = change.changes ?? this.changes;
    facts.variables = change.variables ?? this.variables;
    facts.results = change.results ?? this.results;
    facts.endings = change.endings ?? this.endings;
    return facts;
  }

  /** Whether a copy has chosen nothing since it was made from `other`. */
  equals({ files, changes, variables, results, endings }: SymbolicFacts): boolean {
    const hasSameWork = this.files === files && this.changes === changes && this.endings === endings;
    return hasSameWork && this.variables === variables && this.results === results;
  }

  /** Calls `work` on a copy of these facts once for each combination of answers, depth first. */
  *branches<T>(work: (facts: SymbolicFacts) => T): Generator<[SymbolicFacts, T]> {
    const path: { taken: number; count: number }[] = [];
    do {
      this.budget.countBranch();
      const facts = this.with({});
      let depth = 0;
      facts.chooser = (count) => {
        if (depth === path.length) path.push({ taken: 0, count });
        return path[depth++]?.taken ?? 0;
      };
      const value = work(facts);
      facts.chooser = undefined;
      yield [facts, value];
      for (let last = path.at(-1); last && ++last.taken === last.count; last = path.at(-1)) path.pop();
    } while (path.length > 0);
  }

  choose<T>(options: readonly T[]): T {
    if (!this.chooser) throw UNDECIDED;
    return options[this.chooser(options.length)] as T;
  }

  file(path: string): SymbolicFile | null {
    const known = this.files.get(path);
    if (known !== undefined || !this.open.includes(path)) return known ?? null;
    return this.put(path, this.choose(PRESENCES));
  }

  put<T extends SymbolicFile | null>(path: string, file: T): T {
    this.files = new Map(this.files).set(path, file);
    return file;
  }

  isReviewer(): boolean {
    return true;
  }

  artifacts(names: string[]): ArtifactFacts[] {
    const found: ArtifactFacts[] = [];
    for (const path of this.domain.filesUnder(names)) {
      const file = this.file(path);
      if (file) found.push({ path, hash: HASH, lockHash: HASH, empty: file.empty });
    }
    return found;
  }

  inspect(condition: FileCondition, path: string): ConditionResult {
    const unmet = atomsOf(condition).find((atom) => {
      const file = this.file(path) ?? UNCONSTRAINED;
      const known = impliedBy(file, atom);
      if (known !== undefined) return !known;
      const constraint = { condition: atom, holds: this.choose([true, false]) };
      this.put(path, { ...file, constraints: [...file.constraints, constraint] });
      return !constraint.holds;
    });
    if (!unmet) return { holds: true, reasons: [] };
    return unmet.kind === 'field_equals' && unmet !== condition
      ? { holds: 'unknown', reasons: [`${path} has no field ${unmet.field}.`] }
      : { holds: false, reasons: [`It is not so that ${describeCondition(condition)}.`] };
  }

  items({ items: file }: ForEach): ListItem[] {
    const itemAt = (index: number): ListItem => ({
      text: `Item ${index + 1}`,
      box: isMarkdown(file) ? index : undefined,
    });
    return Array.from({ length: this.domain.itemsIn(file) }, (_, index) => itemAt(index));
  }

  unfinished(children: PlannedChild[]): string[] {
    return children.map(({ name }) => `The child ${name} has not finished.`);
  }

  command(name: string): CommandResult {
    const result = this.result(name, RESULTS);
    return result === 'unknown' ? { error: 'timed out', output: '' } : { exit: result ? 0 : 1, output: '' };
  }

  extension(condition: ExtensionCondition, decisions: Decision[], gone: string[]): ConditionResult {
    const { name, words } = condition;
    const forced = this.forcedResult(condition, decisions, gone);
    if (forced === 'unknown') return { holds: forced, reasons: [`${name} reads a file that is missing.`] };
    if (forced === false) return { holds: forced, reasons: [`${name} reads only decisions that are not in effect.`] };
    const holds = this.result(resultKey(condition), [true, false]);
    return { holds, reasons: holds ? [] : [`It is not so that ${words}.`] };
  }

  /** The result that an extension's condition must have because its inputs are missing. Undefined if it is free. */
  forcedResult({ reads }: ExtensionCondition, decisions: Decision[], gone: string[]): false | 'unknown' | undefined {
    const { files = [], optional = [], decisions: types = [] } = reads;
    const needed = files.filter((name) => !optional.includes(name));
    if (needed.some((name) => this.artifacts([name]).every(({ path }) => gone.includes(path)))) return 'unknown';
    const hasNothing = files.length === 0 && types.length > 0 && !decisions.some(({ type }) => types.includes(type));
    return hasNothing ? false : undefined;
  }

  generate(): string[] {
    return [];
  }

  tree(): string {
    return JSON.stringify([this.changes.length, ...this.domain.watched.map((path) => this.files.get(path) ?? null)]);
  }

  changedSince(tree: string, { phases, ticks }: FilesToCompare): string[] {
    const [count, ...files]: [number, ...(SymbolicFile | null)[]] = JSON.parse(tree);
    const rewritten = this.domain.watched.filter((path, index) => differ(files[index], this.files.get(path)));
    return [...this.changes.slice(count), ...rewritten.map((amended) => ({ amended }))].flatMap((change) => {
      if ('amended' in change) return coveredBy(ticks, change.amended) ? [change.amended] : [];
      return phases.some((phase) => matchesWrites(phase, change.written)) ? [change.written] : [];
    });
  }

  fileHash(): null {
    return null;
  }

  hasCopy(): boolean {
    return true;
  }

  private result(key: string, options: TruthValue[]): TruthValue {
    const result = this.results.get(key) ?? this.choose(options);
    if (!this.results.has(key)) this.results = new Map(this.results).set(key, result);
    return result;
  }
}

/** The key of an extension's condition in `SymbolicFacts.results`. */
export const resultKey = memoizeWeakly(
  ({ name, args }: ExtensionCondition): string => `${name} ${JSON.stringify(args)}`,
);
