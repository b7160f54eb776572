import { extname } from 'node:path';
import { field } from '../../base/json.js';
import { testableIds } from '../proposal/surface.js';
import { type Runner, TEST_FILES } from '../runners.js';
import { isProse, testsIn, type WrittenTest } from '../suite/naming.js';
import { ownerOf, type SuiteFiles } from '../suite/suite-files.js';

interface TestsRoot {
  name: string;
  tests: string;
  /** Absent where a Dockerfile of the project's own runs the tests. */
  runner?: Runner;
}

/** A suite as it is now, beside what it was before the task. Ids repeat from task to task, so an earlier `E1` is not this one's. */
export class SuiteChange {
  readonly earlier: WrittenTest[];
  /** Those that the task added or rewrote. */
  readonly fresh: WrittenTest[];
  private readonly present: WrittenTest[];

  constructor(
    private readonly surface: readonly unknown[],
    private readonly roots: readonly TestsRoot[],
    now: SuiteFiles,
    private readonly before: SuiteFiles,
  ) {
    const ids = testableIds(surface);
    const testsOf = (suite: SuiteFiles): WrittenTest[] =>
      [...suite].flatMap(([path, text]) => (this.isRun(path) ? testsIn(path, text, ids) : []));
    this.earlier = testsOf(before);
    this.present = testsOf(now);
    this.fresh = beyond(this.present, this.earlier, (test) => `${test.ids} ${test.text}`);
  }

  /** Each expectation that the task gave no test, and each test that is gone since `kept`. */
  faults(kept: WrittenTest[] = this.earlier): string[] {
    const lost = beyond(kept, this.present, ({ name }) => name ?? '').filter(({ name }) => name);
    return [
      ...this.surface.flatMap((entry) => testableIds([entry]).flatMap((id) => this.lackOf(id, entry) ?? [])),
      ...lost.map(
        ({ path, name }) =>
          `The test "${name}" is gone from ${path}. Put it back. If the task changes what it asserts, change it under that name.`,
      ),
    ];
  }

  private lackOf(id: string, entry: unknown): string | undefined {
    const root = this.roots.find(({ name }) => name === field(entry, 'component'))?.tests;
    const own = this.fresh.filter(({ ids }) => ids.includes(id));
    if (own.some(({ path }) => root === undefined || ownerOf(this.roots, path)?.tests === root)) return undefined;
    if (own.length > 0) return `${id} has no test under ${root}, the root of its component. Put it there.`;
    const whose = this.earlier.some(({ ids }) => ids.includes(id)) ? ' of this task' : '';
    return `${id} has no test${whose}. Add one that names it, in a file and form that the runner collects.`;
  }

  /** An unknown runner is taken to run the languages that its root already has. */
  private isRun(path: string): boolean {
    const root = ownerOf(this.roots, path);
    if (!root || root.runner) return Boolean(root?.runner && TEST_FILES[root.runner].test(path));
    const languageOf = (file: string): string => extname(file).replace(/^\.[cm]?[jt]sx?$/, '.js');
    const known = [...this.before.keys()].filter((file) => file.startsWith(root.tests) && !isProse(file));
    const languages = known.map(languageOf).filter(Boolean);
    return languages.length === 0 || languages.includes(languageOf(path));
  }
}

/** Those of `tests` that `others` has no match for, one for one. */
function beyond(tests: WrittenTest[], others: WrittenTest[], keyOf: (test: WrittenTest) => string): WrittenTest[] {
  const left = new Map<string, number>();
  for (const key of others.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return tests.filter((test) => {
    const count = left.get(keyOf(test)) ?? 0;
    left.set(keyOf(test), count - 1);
    return count <= 0;
  });
}
