import { printable } from '../base/text/printable.js';
import { type CallSite, formatLocation, locationOf, userFrames } from './call-site.js';

const ERROR_NAMES = [
  'not_found',
  'not_accessible',
  'invalid_reference',
  'transaction_closed',
  'cross_transaction',
  'rejected',
  'duplicate',
  'conflict',
] as const;
/** The errors that the model can predict, and that a step can expect with `{ error }`. */
export type ErrorName = (typeof ERROR_NAMES)[number];

/** Thrown by a driver when the store refuses an operation. Any other error means that the call itself failed. */
export class DriverError extends Error {
  override readonly name = 'DriverError';

  constructor(
    readonly code: ErrorName | (string & {}),
    message: string = code,
  ) {
    // Refusals are routine and always caught. Capturing their stacks would take a tenth of a run's time.
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = limit;
  }
}

/** The store is down, or did not answer in time. */
export class UnavailableError extends Error {}

/** Resolves to the value of `work`, or to undefined if the store refused with `not_found`. */
export async function ifFound<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (refusalCode(error) === 'not_found') return undefined;
    throw error;
  }
}

/** The code of a store's refusal. It avoids `instanceof`, since a driver may bundle its own copy of this package. */
export function refusalCode(error: unknown): string | undefined {
  if (!(error instanceof Error && 'code' in error && typeof error.code === 'string')) return undefined;
  return error.name === 'DriverError' || ERROR_NAMES.some((name) => name === error.code) ? error.code : undefined;
}

/** The error or commit status that the model predicts for a step whose author expected another result. */
export interface PredictedResult {
  readonly error?: string;
  readonly status?: string;
}

/** A mistake in the user's model, case or options. `atCallSite` turns it into a `CaseError` with a location. */
export class AuthoringError extends Error {
  constructor(
    message: string,
    readonly predicted?: PredictedResult,
  ) {
    super(message);
  }
}

/** A mistake in a model, a case or a driver's options, or a case that its driver cannot run. */
export class CaseError extends Error {
  override readonly name = 'CaseError';
  readonly file: string;
  readonly line: number;

  constructor(
    site: CallSite,
    /** The message without its location. */
    readonly problem: string,
    readonly predicted?: PredictedResult,
  ) {
    const location = locationOf(site);
    super(printable(`${formatLocation(location)}: ${problem}`));
    this.file = location.file;
    this.line = location.line;
    pointStackAt(this, site);
  }
}

/** Replaces an error's stack, so that a test runner shows the user's line. */
export function pointStackAt(error: Error, site: CallSite): void {
  error.stack = `${error.name}: ${error.message}\n${userFrames(site)}`;
}

/** Runs `work`, and rethrows an `AuthoringError` as a `CaseError` at the user's line. */
export function atCallSite<T>(site: CallSite, work: () => T, prefix?: () => string): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof AuthoringError)
      throw new CaseError(site, `${prefix?.() ?? ''}${error.message}`, error.predicted);
    throw error;
  }
}
