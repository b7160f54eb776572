import { messageOf } from '../../base/errors.js';
import { maskerFor } from '../../base/text/secrets.js';
import type { FinalCase } from '../build/adders.js';
import { checkFinal } from '../build/test-case.js';
import { type CallSite, callerSite, locationOf } from '../call-site.js';
import { type Driver, OPERATIONS } from '../drivers/driver.js';
import { checkLacks, findLack } from '../drivers/lacks.js';
import { AuthoringError, atCallSite, CaseError, UnavailableError } from '../errors.js';
import { CleanupTracker } from '../execute/cleanup.js';
import { CaseExecution, type CaseStep, PredictionMismatch } from '../execute/execution.js';
import { DriverWatchdog, TIMEOUT_MS } from '../execute/timeout.js';
import type { AnyModel } from '../model.js';
import { labelOf } from '../predict/token.js';
import { checkKeys, positiveInt } from '../values.js';
import { type Divergence, reportOf, titleOf } from './report.js';

/** The options of `runCase` and `registerCases`. */
export interface RunOptions {
  /** How long one call of the driver may take. The default is 30,000. */
  timeoutMs?: number;
  /** Afterwards, delete what the case saved, so that it can run again on the same store. */
  cleanUp?: boolean;
}

/** The result of `runCase`. A failed case has its divergence both as data and as text. */
export type CaseResult =
  | { readonly passed: true; readonly divergence?: undefined; readonly report?: undefined }
  | { readonly passed: false; readonly divergence: Divergence; readonly report: string };

/** Runs a case on a driver. A failing case resolves; it rejects only for invalid arguments or a missing ability. */
export async function runCase(testCase: FinalCase, driver: Driver, options: RunOptions = {}): Promise<CaseResult> {
  const { timeoutMs, cleanUp } = atCallSite(callerSite(), () => {
    checkFinal(testCase);
    checkDriver(driver, testCase.model);
    return checkRunOptions(options);
  });
  for (const step of testCase.steps) checkAbilities(driver, testCase, step);

  const watchdog = new DriverWatchdog(timeoutMs);
  const watched = watchdog.wrap(driver);
  const cleanup = cleanUp ? new CleanupTracker(watched) : undefined;
  const run = new CaseExecution(testCase.model, watched, watchdog, cleanup);
  try {
    await watchdog.race(performAll(run, testCase));
    return { passed: true };
  } catch (error) {
    const divergence = divergenceOf(error, run.step, testCase.site, driver.writes?.());
    return { passed: false, divergence, report: reportOf(titleOf(testCase), divergence) };
  } finally {
    // A failure to clean up does not change the result of the case.
    if (cleanup) await watchdog.race(cleanup.clear()).catch(() => {});
    watchdog.stop();
  }
}

/** Validates the options, and fills in the default timeout. */
export function checkRunOptions(options: RunOptions): RunOptions & { timeoutMs: number } {
  checkKeys(options, ['timeoutMs', 'cleanUp'], 'The options');
  return { ...options, timeoutMs: positiveInt(options.timeoutMs, TIMEOUT_MS, 'timeoutMs') };
}

/** Throws unless the driver has every operation and a valid `lacks` list. */
export function checkDriver(driver: Driver, model: AnyModel): void {
  const missing = OPERATIONS.filter((name) => typeof driver?.[name] !== 'function');
  if (missing.length === OPERATIONS.length)
    throw new AuthoringError('That is not a driver. Pass one, such as memoryDriver(model).');
  if (missing.length > 0)
    throw new AuthoringError(`The driver has no ${missing.join(', ')}. Add each as an async method.`);
  checkLacks(driver.lacks ?? [], model);
}

function checkAbilities(driver: Driver, testCase: FinalCase, { needs, number, kind, site }: CaseStep): void {
  for (const need of needs) {
    const hasNoBroker = need === 'events' && !driver.publish && !process.env.AMQP_URL;
    const lack = findLack(driver, need);
    if (!lack && !hasNoBroker) continue;
    const what = lack
      ? `${lack}, which the driver lacks. Use another driver, or leave the case out`
      : 'a broker. Set AMQP_URL';
    throw new CaseError(site, `"${titleOf(testCase)}" cannot run: step ${number}, ${kind.name}, needs ${what}.`);
  }
}

async function performAll(run: CaseExecution, { steps, heads }: FinalCase): Promise<void> {
  await run.driver.begin();
  for (const kind of new Set(steps.map((step) => step.kind))) await kind.prepare?.(run, heads, steps);
  for (const step of steps) {
    run.watchdog.reset();
    await run.perform(step);
  }
}

function divergenceOf(
  error: unknown,
  step: CaseStep | undefined,
  start: CallSite,
  writes?: readonly string[],
): Divergence {
  const { entity = step?.entity, ...details } = error instanceof PredictionMismatch ? error.details : {};
  return maskerFor(process.env)<Divergence>({
    step: step?.number ?? 0,
    kind: step?.kind.name ?? 'start',
    setUp: step?.isSetUp ?? true,
    cause:
      error instanceof PredictionMismatch ? 'difference' : error instanceof UnavailableError ? 'no_answer' : 'error',
    ...locationOf(step?.site ?? start),
    ...(entity !== undefined && { entity: typeof entity === 'string' ? entity : labelOf(entity) }),
    message: messageOf(error),
    ...details,
    ...(writes && { writes }),
  });
}
