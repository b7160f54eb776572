import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { replaceFile } from '../../base/fs/files.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { field, tryParseJson } from '../../base/json.js';
import { git } from '../../base/process/git.js';
import { readText } from '../../input/encoding.js';
import { FILES } from '../extension/artifacts.js';
import { SuiteChange } from '../extension/suite-change.js';
import { testableIds } from '../proposal/surface.js';
import { type Component, componentsOf, type TesterSettings } from '../settings.js';
import { type Git, withCheckout, withWorkingCopy } from './checkout.js';
import { type Stoppage, withComponents } from './components.js';
import { Isolation } from './isolation.js';
import { runTests } from './run-tests.js';
import { type SuiteFiles, suiteIn } from './suite-files.js';
import { isGreen, reportOf, type TestResult, verdictOf } from './verdict.js';

export const GATES = ['starts', 'covered', 'suite', 'baseline'] as const;

const EARLIER_SUITE = 'earlier-suite.json';

interface GateResult {
  holds: boolean;
  text: string;
}

/** The named commands of `acceptance`. They learn of the run from the variables that any named command gets. */
export class Gates implements Record<(typeof GATES)[number], () => Promise<GateResult>> {
  private readonly settings: TesterSettings | undefined;
  private readonly components: Component[];
  private readonly git: Git;
  private readonly isolation: Isolation;

  constructor(
    private readonly root: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    if (!env.RUNTHROUGH_ARTIFACTS || !env.RUNTHROUGH_SANDBOX) {
      throw new RunthroughError(
        'usage',
        'This is a command of the acceptance workflow, and only its gates run it. By hand, use "tester run".',
      );
    }
    this.settings = field(tryParseJson(env.RUNTHROUGH_SETTINGS ?? ''), 'tester') as TesterSettings | undefined;
    this.components = componentsOf(this.settings);
    this.isolation = new Isolation(JSON.parse(env.RUNTHROUGH_SANDBOX), this.roots(), env);
    this.git = (args, more) => git(root, args, { ...env, ...more });
  }

  /** No test has run yet, so the implementer may see what its components print. */
  async starts(): Promise<GateResult> {
    // The tester has yet to write, so this is the suite before the task, with any tests that were never committed.
    const earlier = this.beside(EARLIER_SUITE);
    if (!existsSync(earlier)) replaceFile(earlier, JSON.stringify([...suiteIn(this.root, this.roots())]));
    const { stoppages } = await withComponents(
      this.root,
      this.components,
      this.isolation.forComponents(),
      async () => {},
    );
    const lines = stoppages.map(
      ({ component, what, output }) => `${output.slice(-3500)}\n${component} did not start: ${what}.`,
    );
    return { holds: stoppages.length === 0, text: lines.join('\n').trim() || 'Each component started.' };
  }

  async covered(): Promise<GateResult> {
    const faults = this.changeSince(await this.earlierSuite()).faults();
    return { holds: faults.length === 0, text: faults.join('\n') || 'Each expectation has a test.' };
  }

  async suite(): Promise<GateResult> {
    const { result = [], stoppages } = await withWorkingCopy(this.git, this.root, this.env, (copy) => this.test(copy));
    return this.report([...result, ...stoppages.map((one) => this.asResult(one))]);
  }

  /** Today's tests, on the components as they were before the task. */
  async baseline(): Promise<GateResult> {
    const { result, stoppages } = await withCheckout(this.git, this.base(), undefined, (checkout) =>
      this.test(checkout),
    );
    return result
      ? this.report(result)
      : {
          holds: false,
          text: stoppages.map(({ component, what }) => `${component} did not start there: ${what}.`).join(' '),
        };
  }

  private async test(checkout: string): Promise<{ result?: TestResult[]; stoppages: Stoppage[] }> {
    const ids = this.ids();
    const before = await this.earlierSuite();
    return withComponents(checkout, this.components, this.isolation.forComponents(checkout), async (urls, ports) => {
      const start = this.isolation.forTests(urls, ports, this.settings?.python);
      const results: TestResult[] = [];
      const roots = this.roots();
      for (const [tests, runner] of new Map(this.components.map(({ tests, runner }) => [tests, runner]))) {
        const except = roots.flatMap((other) =>
          other !== tests && other.startsWith(tests) ? [other.slice(tests.length)] : [],
        );
        const run = {
          folder: join(this.root, tests),
          runner,
          ids,
          except,
          python: this.settings?.python,
          timeoutSeconds: 1500,
        };
        results.push(...(await runTests({ ...run, env: this.env, start })));
      }
      return ofThisTask(results, ids, this.changeSince(before), before);
    });
  }

  private report(results: TestResult[]): GateResult {
    const verdict = verdictOf(results, this.ids());
    return { holds: isGreen(verdict), text: reportOf(results, verdict) };
  }

  /** A component's output may hold both the build and the datasets, so it goes to a file that only reviewers can read. */
  private asResult({ component, what, output }: Stoppage): TestResult {
    const file = this.beside(`components/${component}.log`);
    replaceFile(file, output);
    const detail = `${component} stopped: ${what}. A reviewer can read its output in ${file}.`;
    return { test: `component::${component}`, name: component, ids: [], outcome: 'error', detail };
  }

  /** A file of the run's own, which no agent can read. */
  private beside(name: string): string {
    return join(dirname(this.env.RUNTHROUGH_PRIVATE ?? ''), name);
  }

  private surface(): unknown[] {
    return JSON.parse(readText(join(this.env.RUNTHROUGH_ARTIFACTS ?? '', FILES.surface)));
  }

  private ids(): string[] {
    return testableIds(this.surface());
  }

  private changeSince(before: SuiteFiles): SuiteChange {
    return new SuiteChange(this.surface(), this.components, suiteIn(this.root, this.roots()), before);
  }

  private roots(): string[] {
    return [...new Set(this.components.map(({ tests }) => tests))];
  }

  private base(): string {
    if (this.env.RUNTHROUGH_BASE) return this.env.RUNTHROUGH_BASE;
    throw new RunthroughError('usage', 'The run began at no commit. Commit the project, and start the run again.');
  }

  private async earlierSuite(): Promise<SuiteFiles> {
    const file = this.beside(EARLIER_SUITE);
    if (existsSync(file)) return new Map(JSON.parse(readFileSync(file, 'utf8')));
    return withCheckout(this.git, this.base(), this.roots(), (folder) => suiteIn(folder, this.roots()));
  }
}

/** A test that had both its name and its id before this task began, and was not rewritten, is an earlier task's. */
function ofThisTask(results: TestResult[], ids: string[], change: SuiteChange, before: SuiteFiles): TestResult[] {
  const all = [...before.values()].join('\n');
  const isEarlier = (id: string, name: string): boolean => {
    const written = new RegExp(`(def |["'\`]|\\] )${escapeRegExp(name.replace(/\[.*\]$/s, ''))}["'\`(]`);
    const isRewritten = change.fresh.some((test) => test.ids.includes(id) && written.test(test.text));
    return change.earlier.some((test) => test.ids.includes(id)) && written.test(all) && !isRewritten;
  };
  return results.map((result) => ({
    ...result,
    ids: result.ids.filter((id) => ids.includes(id) && !isEarlier(id, result.name)),
  }));
}
