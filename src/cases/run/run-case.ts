import { messageOf } from '../../base/errors.js';
import { maskerFor } from '../../base/text/secrets.js';
import type { FinalCase } from '../build/adders.js';
import { checkFinal } from '../build/test-case.js';
import { type CallSite, callersSite, placeOf } from '../call-site.js';
import { type Driver, OPERATIONS } from '../drivers/driver.js';
import { checkLacks, lacking } from '../drivers/lacks.js';
import { AuthoringError, at, CaseError, NoAnswer } from '../errors.js';
import { CleanupTracker } from '../execute/cleanup.js';
import { Difference, Execution, type Step } from '../execute/execution.js';
import { TIMEOUT_MS, Watchdog } from '../execute/timeout.js';
import type { AnyModel } from '../model.js';
import { labelOf } from '../predict/token.js';
import { checkKeys, positive } from '../values.js';
import { type Divergence, reportOf, titleOf } from './report.js';

export interface RunOptions {
  /** How long one call of the driver may take. The default is 30,000. */
  timeoutMs?: number;
  /** Afterwards, delete what the case saved, so that it can run again on the same store. */
  cleanUp?: boolean;
}

export type CaseResult =
  | { readonly passed: true; readonly divergence?: undefined; readonly report?: undefined }
  | { readonly passed: false; readonly divergence: Divergence; readonly report: string };

/** Resolves whether or not the case passes. It rejects only if the case is not finalized, or needs what the driver lacks. */
export async function runCase(testCase: FinalCase, driver: Driver, options: RunOptions = {}): Promise<CaseResult> {
  const { timeoutMs, cleanUp } = at(callersSite(), () => {
    checkFinal(testCase);
    checkDriver(driver, testCase.model);
    return checkRunOptions(options);
  });
  for (const step of testCase.steps) checkAble(driver, testCase, step);

  const watchdog = new Watchdog(timeoutMs);
  const watched = watchdog.watching(driver);
  const litter = cleanUp ? new CleanupTracker(watched) : undefined;
  const run = new Execution(testCase.model, watched, watchdog, litter);
  try {
    await watchdog.race(performAll(run, testCase));
    return { passed: true };
  } catch (error) {
    const divergence = divergenceOf(error, run.step, testCase.site);
    return { passed: false, divergence, report: reportOf(titleOf(testCase), divergence) };
  } finally {
    // What a failing store will not delete stays. That is no verdict on the case.
    if (litter) await watchdog.race(litter.clear()).catch(() => {});
    watchdog.stop();
  }
}

export function checkRunOptions(options: RunOptions): RunOptions & { timeoutMs: number } {
  checkKeys(options, ['timeoutMs', 'cleanUp'], 'The options');
  return { ...options, timeoutMs: positive(options.timeoutMs, TIMEOUT_MS, 'timeoutMs') };
}

export function checkDriver(driver: Driver, model: AnyModel): void {
  const missing = OPERATIONS.filter((name) => typeof driver?.[name] !== 'function');
  if (missing.length === OPERATIONS.length)
    throw new AuthoringError('That is not a driver. Pass one, such as memoryDriver(model).');
  if (missing.length > 0)
    throw new AuthoringError(`The driver has no ${missing.join(', ')}. Add each as an async method.`);
  checkLacks(driver.lacks ?? [], model);
}

function checkAble(driver: Driver, testCase: FinalCase, { needs, number, kind, site }: Step): void {
  for (const need of needs) {
    const hasNoBroker = need === 'events' && !driver.publish && !process.env.AMQP_URL;
    const lack = lacking(driver, need);
    if (!lack && !hasNoBroker) continue;
    const what = lack
      ? `${lack}, which the driver lacks. Use another driver, or leave the case out`
      : 'a broker. Set AMQP_URL';
    throw new CaseError(site, `"${titleOf(testCase)}" cannot run: step ${number}, ${kind.name}, needs ${what}.`);
  }
}

async function performAll(run: Execution, { steps, heads }: FinalCase): Promise<void> {
  await run.driver.begin();
  for (const kind of new Set(steps.map((step) => step.kind))) await kind.prepare?.(run, heads);
  for (const step of steps) {
    run.watchdog.feed();
    await run.perform(step);
  }
}

function divergenceOf(error: unknown, step: Step | undefined, start: CallSite): Divergence {
  const { entity = step?.entity, ...sides } = error instanceof Difference ? error.sides : {};
  return maskerFor(process.env)<Divergence>({
    step: step?.number ?? 0,
    kind: step?.kind.name ?? 'start',
    setUp: step?.isSetUp ?? true,
    cause: error instanceof Difference ? 'difference' : error instanceof NoAnswer ? 'no_answer' : 'error',
    ...placeOf(step?.site ?? start),
    ...(entity !== undefined && { entity: typeof entity === 'string' ? entity : labelOf(entity) }),
    message: messageOf(error),
    ...sides,
  });
}
