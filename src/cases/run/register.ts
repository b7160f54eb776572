import type { FinalCase } from '../build/adders.js';
import { checkFinal } from '../build/test-case.js';
import { callerSite } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { AuthoringError, atCallSite, pointStackAt } from '../errors.js';
import { withTimeout } from '../execute/timeout.js';
import { type Divergence, titleOf } from './report.js';
import { checkRunOptions, type RunOptions, runCase } from './run-case.js';

/** The `test` of vitest or of `node:test`. */
type TestFunction = (name: string, options: { timeout: number }, body: () => Promise<void>) => unknown;

/** Creates a fresh driver for one case. */
export type MakeDriver = () => Driver | Promise<Driver>;

/** Thrown by a registered test that fails. Its name is `SetUpFailed` if a set-up step failed. */
export class CaseFailed extends Error {
  override readonly name: 'CaseFailed' | 'SetUpFailed';

  constructor(
    report: string,
    readonly divergence: Divergence,
  ) {
    super(report);
    this.name = divergence.setUp ? 'SetUpFailed' : 'CaseFailed';
  }
}

/** Registers each case as a test, which runs on a fresh driver and then deletes what it saved. */
export function registerCases(
  test: TestFunction,
  cases: Iterable<FinalCase>,
  makeDriver: MakeDriver,
  options: RunOptions = {},
): void {
  const all = atCallSite(callerSite(), () => {
    if (typeof makeDriver !== 'function')
      throw new AuthoringError('Pass a function that makes the driver: () => driver.');
    if (!(Symbol.iterator in Object(cases)))
      throw new AuthoringError('The cases must be a list. Write [c.finalize()].');
    const listed = [...cases];
    if (listed.length === 0)
      throw new AuthoringError('There are no cases, so nothing would be tested. Pass at least one.');
    listed.forEach(checkFinal);
    checkRunOptions(options);
    return listed;
  });
  for (const testCase of all) {
    // A case has its own time limits, whose errors name the step. The runner's timeout would only cut it short.
    test(titleOf(testCase), { timeout: Number.POSITIVE_INFINITY }, async () => {
      const driver = await withTimeout('makeDriver', () => makeDriver(), options.timeoutMs);
      const close = () => withTimeout('close', () => driver?.close?.(), options.timeoutMs);
      const result = await runCase(testCase, driver, { cleanUp: true, ...options }).finally(close);
      if (result.passed) return;
      const failure = new CaseFailed(result.report, result.divergence);
      pointStackAt(failure, testCase.steps[result.divergence.step - 1]?.site ?? testCase.site);
      throw failure;
    });
  }
}
