import type { FinalCase } from '../build/adders.js';
import { checkFinal } from '../build/test-case.js';
import { callersSite } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { AuthoringError, at, pointAt } from '../errors.js';
import { inTime } from '../execute/timeout.js';
import { type Divergence, titleOf } from './report.js';
import { checkRunOptions, type RunOptions, runCase } from './run-case.js';

/** The `test` of vitest or of `node:test`. */
type TestFunction = (name: string, options: { timeout: number }, body: () => Promise<void>) => unknown;

export type MakeDriver = () => Driver | Promise<Driver>;

/** How a registered case fails. Its name is `SetUpFailed` if the case never got as far as what it asserts. */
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

/** Makes each case a test, which runs on a fresh driver and then deletes what it saved. */
export function registerCases(
  test: TestFunction,
  cases: Iterable<FinalCase>,
  makeDriver: MakeDriver,
  options: RunOptions = {},
): void {
  const all = at(callersSite(), () => {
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
    // A case has deadlines of its own, which name the step. The runner's would only cut it short.
    test(titleOf(testCase), { timeout: Number.POSITIVE_INFINITY }, async () => {
      const driver = await inTime('makeDriver', makeDriver, options.timeoutMs);
      const close = () => inTime('close', () => driver?.close?.(), options.timeoutMs);
      const result = await runCase(testCase, driver, { cleanUp: true, ...options }).finally(close);
      if (result.passed) return;
      const failure = new CaseFailed(result.report, result.divergence);
      pointAt(failure, testCase.steps[result.divergence.step - 1]?.site ?? testCase.site);
      throw failure;
    });
  }
}
