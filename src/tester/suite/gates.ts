import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { replaceFile } from '../../base/fs/files.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { field, tryParseJson } from '../../base/json.js';
import { git } from '../../base/process/git.js';
import { printable } from '../../base/text/printable.js';
import { readText } from '../../input/encoding.js';
import { tokenOf } from '../proposal/proposal.js';
import { SURFACE_FILE, testableIds } from '../proposal/surface.js';
import { type ComponentConfig, componentsOf, type TesterSettings } from '../settings.js';
import { type GitRunner, withCheckout, withWorkingCopy } from './checkout.js';
import { type ComponentFailure, withComponents } from './components.js';
import { SuiteIsolation } from './isolation.js';
import { runTests } from './run-tests.js';
import { listsTest, SuiteChange } from './suite-change.js';
import { readSuite, type SuiteFiles } from './suite-files.js';
import { isGreen, reportOf, type TestResult, verdictOf } from './verdict.js';

/** The names that `runthrough tester gate` accepts. */
export const GATES = ['starts', 'covered', 'suite', 'baseline'] as const;

const EARLIER_SUITE = 'earlier-suite.json';

interface GateOutcome {
  passed: boolean;
  text: string;
}

/** The named commands of `acceptance`. They find the run through the variables that every named command gets. */
export class AcceptanceGates implements Record<(typeof GATES)[number], () => Promise<GateOutcome>> {
  private readonly python: string | undefined;
  private readonly components: ComponentConfig[];
  private readonly roots: string[];
  private readonly isolation: SuiteIsolation;
  /** The inherited tests that were skipped, and so are not in the verdict. */
  private readonly skipped: string[] = [];
  private readonly git: GitRunner = (args, extra) => git(this.root, args, { ...this.env, ...extra });

  constructor(
    private readonly root: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    if (!env.RUNTHROUGH_ARTIFACTS || !env.RUNTHROUGH_SANDBOX) {
      const message = 'Only the gates of the acceptance workflow run this command. By hand, use "tester run".';
      throw new RunthroughError('usage', message);
    }
    const settings = field(tryParseJson(env.RUNTHROUGH_SETTINGS ?? ''), 'tester') as TesterSettings | undefined;
    this.python = settings?.python;
    this.components = componentsOf(settings);
    this.roots = [...new Set(this.components.map(({ tests }) => tests))];
    this.isolation = new SuiteIsolation(JSON.parse(env.RUNTHROUGH_SANDBOX), this.roots, env);
  }

  /** Checks that each component starts. No test has run yet, so the implementer may see what they print. */
  async starts(): Promise<GateOutcome> {
    // The tester has not written yet, so this is the suite before the task, including any uncommitted tests.
    const earlier = this.runFile(EARLIER_SUITE);
    if (!existsSync(earlier)) replaceFile(earlier, JSON.stringify([...readSuite(this.root, this.roots)]));
    const runner = this.isolation.forComponents();
    const { failures } = await withComponents(this.root, this.components, runner, async () => {});
    const lines = failures.map((one) => `${one.output.slice(-3500)}\n${one.component} did not start: ${one.reason}.`);
    return { passed: failures.length === 0, text: lines.join('\n').trim() || 'Each component started.' };
  }

  /** Checks that each expectation has a test, and that no earlier test is gone. */
  async covered(): Promise<GateOutcome> {
    const problems = this.changeSince(await this.earlierSuite()).problems();
    return { passed: problems.length === 0, text: problems.join('\n') || 'Each expectation has a test.' };
  }

  /** Runs the tests against the components as they are now. */
  async suite(): Promise<GateOutcome> {
    const { result = [], failures } = await withWorkingCopy(this.git, this.root, this.env, (copy) => this.test(copy));
    return this.report([...result, ...failures.map((one) => this.asResult(one))]);
  }

  /** Runs the current tests against the components as they were before the task. */
  async baseline(): Promise<GateOutcome> {
    const { result, failures } = await withCheckout(this.git, this.base(), undefined, (folder) => this.test(folder));
    if (result) return this.report(result);
    const text = failures.map(({ component, reason }) => `${component} did not start there: ${reason}.`).join(' ');
    return { passed: false, text };
  }

  private async test(checkout: string): Promise<{ result?: TestResult[]; failures: ComponentFailure[] }> {
    const { env, python } = this;
    const ids = testableIds(this.surface());
    const before = await this.earlierSuite();
    const change = this.changeSince(before);
    return withComponents(checkout, this.components, this.isolation.forComponents(checkout), async (urls, ports) => {
      const options = { ids, env, python, timeoutSeconds: 1500, start: this.isolation.forTests(urls, ports, python) };
      const results: TestResult[] = [];
      for (const [tests, runner] of new Map(this.components.map(({ tests, runner }) => [tests, runner]))) {
        const nested = this.roots.filter((other) => other !== tests && other.startsWith(tests));
        const except = nested.map((other) => other.slice(tests.length));
        const { skippable } = change.inherited(tests);
        const isExcused = ({ outcome, test, name }: TestResult): boolean =>
          outcome === 'skipped' && listsTest(skippable, test.split('::')[0] ?? '', name);
        const all = await runTests({ ...options, folder: join(this.root, tests), runner, except });
        results.push(...all.filter((one) => !isExcused(one)));
        this.skipped.push(...all.filter(isExcused).map(({ test }) => test));
      }
      return dropEarlierIds(results, ids, change, before);
    });
  }

  private report(results: TestResult[]): GateOutcome {
    const verdict = verdictOf(results, testableIds(this.surface()));
    const skipped = this.skipped.map((test) => `${tokenOf(printable(test))} SKIPPED (inherited)`);
    return { passed: isGreen(verdict), text: [...skipped, reportOf(results, verdict)].join('\n') };
  }

  /** A component's output may reveal both the build and the datasets, so it goes to a file that only reviewers read. */
  private asResult({ component, reason, output }: ComponentFailure): TestResult {
    const file = this.runFile(`components/${component}.log`);
    replaceFile(file, output);
    const detail = `${component} stopped: ${reason}. A reviewer can read its output in ${file}.`;
    return { test: `component::${component}`, name: component, ids: [], outcome: 'error', detail };
  }

  /** A path in the run's own folder, which no agent can read. */
  private runFile(name: string): string {
    return join(dirname(this.env.RUNTHROUGH_PRIVATE ?? ''), name);
  }

  private surface(): unknown[] {
    return JSON.parse(readText(join(this.env.RUNTHROUGH_ARTIFACTS ?? '', SURFACE_FILE)));
  }

  private changeSince(before: SuiteFiles): SuiteChange {
    return new SuiteChange(this.surface(), this.components, readSuite(this.root, this.roots), before);
  }

  private base(): string {
    if (this.env.RUNTHROUGH_BASE) return this.env.RUNTHROUGH_BASE;
    throw new RunthroughError('usage', 'The run has no base commit. Commit the project, and start the run again.');
  }

  private async earlierSuite(): Promise<SuiteFiles> {
    const file = this.runFile(EARLIER_SUITE);
    if (existsSync(file)) return new Map(JSON.parse(readFileSync(file, 'utf8')));
    return withCheckout(this.git, this.base(), this.roots, (folder) => readSuite(folder, this.roots));
  }
}

/** A test that had both its name and its id before this task, and was not rewritten, belongs to an earlier task. */
function dropEarlierIds(results: TestResult[], ids: string[], change: SuiteChange, before: SuiteFiles): TestResult[] {
  const earlierText = [...before.values()].join('\n');
  const isEarlier = (id: string, name: string): boolean => {
    const declaration = new RegExp(`(def |["'\`]|\\] )${escapeRegExp(name.replace(/\[.*\]$/s, ''))}["'\`(]`);
    const isRewritten = change.changed.some((test) => test.ids.includes(id) && declaration.test(test.text));
    return change.earlier.some((test) => test.ids.includes(id)) && declaration.test(earlierText) && !isRewritten;
  };
  return results.map((one) => ({ ...one, ids: one.ids.filter((id) => ids.includes(id) && !isEarlier(id, one.name)) }));
}
