import { extname } from 'node:path';
import { field } from '../../base/json.js';
import { testableIds } from '../proposal/surface.js';
import { type RunnerName, TEST_FILES } from '../runners.js';
import { type DeclaredTest, findTests, isProse } from './find-tests.js';
import { ownerOf, type SuiteFiles } from './suite-files.js';

interface TestsRoot {
  name: string;
  tests: string;
  /** Absent where a Dockerfile of the project's own runs the tests. */
  runner?: RunnerName;
}

/** The tests that a task found there and left as they were. Each is `path::name`, or `path::` for a whole file. */
export interface InheritedTests {
  all: string[];
  /** Those that, if they are skipped, were not made so by this task. */
  skippable: string[];
}

/** The ways to skip a test, to expect it to fail, or to leave it out. */
const SKIPS = /skip|xfail|expectedFailure|\btodo\b|deselect|addopts|modifyitems/i;

/** Whether a list of `InheritedTests` has a test. A name's parameters, and the id in a title, play no part. */
export function listsTest(list: readonly string[], path: string, name: string): boolean {
  return (
    list.includes(`${path}::`) ||
    list.includes(`${path}::${name}`) ||
    list.includes(`${path}::${name.replace(/\[.*\]$/s, '')}`)
  );
}

/** Compares a suite with what it was before the task. Ids repeat between tasks, so an earlier `E1` does not count. */
export class SuiteChange {
  readonly earlier: DeclaredTest[];
  /** The tests that the task added or rewrote. */
  readonly changed: DeclaredTest[];
  private readonly current: DeclaredTest[];

  constructor(
    private readonly surface: readonly unknown[],
    private readonly roots: readonly TestsRoot[],
    private readonly now: SuiteFiles,
    private readonly before: SuiteFiles,
  ) {
    const ids = testableIds(surface);
    const testsOf = (suite: SuiteFiles): DeclaredTest[] =>
      [...suite].flatMap(([path, text]) => (this.isCollected(path) ? findTests(path, text, ids) : []));
    this.earlier = testsOf(before);
    this.current = testsOf(now);
    this.changed = difference(this.current, this.earlier, (test) => `${test.ids} ${test.text}`);
  }

  /** Describes each expectation that the task gave no test, and each `required` test that is gone. */
  problems(required: DeclaredTest[] = this.earlier): string[] {
    const lost = difference(required, this.current, ({ name }) => name ?? '').filter(({ name }) => name);
    return [
      ...this.surface.flatMap((entry) =>
        testableIds([entry]).flatMap((id) => this.describeMissingTest(id, entry) ?? []),
      ),
      ...lost.map(
        ({ path, name }) =>
          `The test "${name}" is gone from ${path}. Put it back. If the task changes what it asserts, change it under that name.`,
      ),
    ];
  }

  /** The inherited tests under a root, by their paths from there. */
  inherited(root: string): InheritedTests {
    const { now, before, changed, earlier, current } = this;
    const nameOf = ({ path, name = '' }: DeclaredTest): string => `${path}::${name.replace(/^\[[^\]]+\] */, '')}`;
    const own = new Set(changed.map(nameOf));
    const kept = current.filter((test) => test.name && !own.has(nameOf(test)));
    const files = [...now.keys()].filter((path) => now.get(path) === before.get(path) && this.isCollected(path));
    const all = [...files.map((path) => `${path}::`), ...kept.map(nameOf)];
    const skipsIn = (suite: SuiteFiles): string[] =>
      [...suite.values()]
        .flatMap((text) => text.split('\n').filter((line) => SKIPS.test(line)))
        .map((line) => line.trim());
    // A new skip in a fixture, a hook or a setting could reach any test, so then only a test's own old one counts.
    const hasNewSkip = difference(skipsIn(now), skipsIn(before), (line) => line).length > 0;
    const hadOwn = ({ text }: DeclaredTest): boolean =>
      earlier.some(
        (old) => old.text === text && SKIPS.test(`${old.decorators ?? ''} ${text.replace(old.name ?? '', '')}`),
      );
    const skipping = files.filter((path) =>
      /^\S.*(importorskip|allow_module_level|describe\.skip)/m.test(now.get(path) ?? ''),
    );
    const skippable = hasNewSkip ? [...skipping.map((path) => `${path}::`), ...kept.filter(hadOwn).map(nameOf)] : all;
    const under = (list: string[]): string[] =>
      list.flatMap((one) => (one.startsWith(root) ? one.slice(root.length) : []));
    return { all: under(all), skippable: under(skippable) };
  }

  private describeMissingTest(id: string, entry: unknown): string | undefined {
    const root = this.roots.find(({ name }) => name === field(entry, 'component'))?.tests;
    const own = this.changed.filter(({ ids }) => ids.includes(id));
    if (own.some(({ path }) => root === undefined || ownerOf(this.roots, path)?.tests === root)) return undefined;
    if (own.length > 0) return `${id} has no test under ${root}, the root of its component. Put it there.`;
    const whose = this.earlier.some(({ ids }) => ids.includes(id)) ? ' of this task' : '';
    return `${id} has no test${whose}. Add one that names it, in a file and form that the runner collects.`;
  }

  /** An unknown runner is assumed to run the languages that its root already has. */
  private isCollected(path: string): boolean {
    const root = ownerOf(this.roots, path);
    if (!root || root.runner) return Boolean(root?.runner && TEST_FILES[root.runner].test(path));
    const languageOf = (file: string): string => extname(file).replace(/^\.[cm]?[jt]sx?$/, '.js');
    const known = [...this.before.keys()].filter((file) => file.startsWith(root.tests) && !isProse(file));
    const languages = known.map(languageOf).filter(Boolean);
    return languages.length === 0 || languages.includes(languageOf(path));
  }
}

/** The `tests` that have no counterpart in `others`. Each of `others` matches at most one. */
function difference<T>(tests: T[], others: T[], keyOf: (test: T) => string): T[] {
  const unmatched = new Map<string, number>();
  for (const key of others.map(keyOf)) unmatched.set(key, (unmatched.get(key) ?? 0) + 1);
  return tests.filter((test) => {
    const count = unmatched.get(keyOf(test)) ?? 0;
    unmatched.set(keyOf(test), count - 1);
    return count <= 0;
  });
}
