import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { git } from '../../base/git.js';
import { field, parsed } from '../../base/json.js';
import { asPattern } from '../../base/paths.js';
import { readText } from '../../input/text.js';
import { FILES } from '../artifacts.js';
import { type Git, shareInstalled, withCheckout } from '../checkout.js';
import { type Suite, timesNamed, untested } from '../naming.js';
import { type Component, componentsOf, type TesterSettings } from '../settings.js';
import { suiteIn } from '../suite-files.js';
import { testableIds } from '../surface.js';
import { isGreen, reportOf, type TestResult, verdictOf } from '../verdict.js';
import { type Stoppage, withComponents } from './components.js';
import { runTests } from './run-tests.js';

export const GATES = ['starts', 'covered', 'suite', 'baseline'] as const;

export interface GateResult {
  holds: boolean;
  text: string;
}

/** The named commands of `acceptance`. They learn of the run from the variables that any named command gets. */
export class Gates implements Record<(typeof GATES)[number], () => Promise<GateResult>> {
  private readonly settings: TesterSettings | undefined;
  private readonly components: Component[];
  private readonly git: Git;

  constructor(
    private readonly root: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    if (!env.RUNTHROUGH_ARTIFACTS) {
      throw new RunthroughError(
        'usage',
        'This is a command of the acceptance workflow, and only its gates run it. By hand, use "tester run".',
      );
    }
    this.settings = field(parsed(env.RUNTHROUGH_SETTINGS ?? ''), 'tester') as TesterSettings | undefined;
    this.components = componentsOf(this.settings);
    this.git = (args, more) => git(root, args, { ...env, ...more });
  }

  /** No test has run yet, so the implementer may see what its components print. */
  async starts(): Promise<GateResult> {
    const { stoppages } = await withComponents(this.root, this.components, this.env, async () => {});
    const lines = stoppages.map(
      ({ component, what, output }) => `${output.slice(-3500)}\n${component} did not start: ${what}.`,
    );
    return { holds: stoppages.length === 0, text: lines.join('\n').trim() || 'Each component started.' };
  }

  async covered(): Promise<GateResult> {
    const faults = untested(this.ids(), suiteIn(this.root, this.roots()), await this.suiteAtBase());
    return { holds: faults.length === 0, text: faults.join('\n') || 'Each expectation has a test.' };
  }

  async suite(): Promise<GateResult> {
    const { result = [], stoppages } = await this.test(this.root);
    return this.report([...result, ...stoppages.map((one) => this.asResult(one))]);
  }

  /** Today's tests, on the components as they were before the task. */
  async baseline(): Promise<GateResult> {
    const { result, stoppages } = await withCheckout(this.git, this.base(), undefined, async (checkout) => {
      await shareInstalled(this.git, this.root, checkout);
      return this.test(checkout);
    });
    return result
      ? this.report(result)
      : {
          holds: false,
          text: stoppages.map(({ component, what }) => `${component} did not start there: ${what}.`).join(' '),
        };
  }

  private async test(checkout: string): Promise<{ result?: TestResult[]; stoppages: Stoppage[] }> {
    const ids = this.ids();
    const before = await this.suiteAtBase();
    return withComponents(checkout, this.components, this.env, async (urls) => {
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
        results.push(...(await runTests({ ...run, env: { ...this.env, ...urls } })));
      }
      return ofThisTask(results, ids, before);
    });
  }

  private report(results: TestResult[]): GateResult {
    const verdict = verdictOf(results, this.ids());
    return { holds: isGreen(verdict), text: reportOf(results, verdict) };
  }

  /** A component's output may hold both the build and the datasets, so it goes to a file that only reviewers can read. */
  private asResult({ component, what, output }: Stoppage): TestResult {
    const file = join(dirname(this.env.RUNTHROUGH_PRIVATE ?? ''), 'components', `${component}.log`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, output);
    const detail = `${component} stopped: ${what}. A reviewer can read its output in ${file}.`;
    return { test: `component::${component}`, name: component, ids: [], outcome: 'error', detail };
  }

  private ids(): string[] {
    return testableIds(JSON.parse(readText(join(this.env.RUNTHROUGH_ARTIFACTS ?? '', FILES.surface))));
  }

  private roots(): string[] {
    return [...new Set(this.components.map(({ tests }) => tests))];
  }

  private base(): string {
    if (this.env.RUNTHROUGH_BASE) return this.env.RUNTHROUGH_BASE;
    throw new RunthroughError('usage', 'The run began at no commit. Commit the project, and start the run again.');
  }

  private suiteAtBase(): Promise<Suite> {
    return withCheckout(this.git, this.base(), this.roots(), (folder) => suiteIn(folder, this.roots()));
  }
}

/** Ids repeat from task to task. A test that had both its name and its id before this one began is an earlier task's. */
function ofThisTask(results: TestResult[], ids: string[], before: Suite): TestResult[] {
  const named = timesNamed(before, ids);
  const all = [...before.values()].join('\n');
  const isEarlier = (id: string, name: string): boolean =>
    Boolean(named.get(id)) &&
    new RegExp(`(def |["'\`]|\\] )${asPattern(name.replace(/\[.*\]$/s, ''))}["'\`(]`).test(all);
  return results.map((result) => ({
    ...result,
    ids: result.ids.filter((id) => ids.includes(id) && !isEarlier(id, result.name)),
  }));
}
