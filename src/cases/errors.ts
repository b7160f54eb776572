import { printable } from '../base/text/printable.js';
import { type CallSite, framesOf, placeOf, shownPlace } from './call-site.js';

const ERRORS = [
  'not_found',
  'not_accessible',
  'invalid_reference',
  'transaction_closed',
  'cross_transaction',
  'duplicate',
] as const;
export type ErrorName = (typeof ERRORS)[number];

/** How a driver says that the store refused an operation. Anything else that it throws means that it could not ask. */
export class DriverError extends Error {
  override readonly name = 'DriverError';

  constructor(
    readonly code: ErrorName | 'rejected' | (string & {}),
    message: string = code,
  ) {
    // A refusal is an answer, and is always caught. Taking its stack would be a tenth of a run's time.
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = limit;
  }
}

/** The store is down, or gave no answer in time. */
export class NoAnswer extends Error {}

/** The value of `work`, or undefined if the store said `not_found`. */
export async function ifFound<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (refusalIn(error) === 'not_found') return undefined;
    throw error;
  }
}

/** Goes by the name, so that a driver which was bundled with its own copy of this package is understood. */
export function refusalIn(error: unknown): string | undefined {
  if (!(error instanceof Error && 'code' in error && typeof error.code === 'string')) return undefined;
  return error.name === 'DriverError' || ERRORS.some((name) => name === error.code) ? error.code : undefined;
}

/** What the model says a step would do, where its author said otherwise. */
export interface Prediction {
  readonly error?: string;
  readonly status?: string;
}

/** A fault that does not yet know its author's line. */
export class AuthoringError extends Error {
  constructor(
    message: string,
    readonly predicted?: Prediction,
  ) {
    super(message);
  }
}

/** A fault in a model, a case or a driver's settings, or a case that its driver cannot run. */
export class CaseError extends Error {
  override readonly name = 'CaseError';
  readonly file: string;
  readonly line: number;

  constructor(
    site: CallSite,
    message: string,
    readonly predicted?: Prediction,
  ) {
    const place = placeOf(site);
    super(printable(`${shownPlace(place)}: ${message}`));
    this.file = place.file;
    this.line = place.line;
    pointAt(this, site);
  }
}

/** Makes a test runner show the author's line, not ours. */
export function pointAt(error: Error, site: CallSite): void {
  error.stack = `${error.name}: ${error.message}\n${framesOf(site)}`;
}

/** Runs `work`, and lays a mistake in it at the author's line. */
export function at<T>(site: CallSite, work: () => T, prefix?: () => string): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof AuthoringError)
      throw new CaseError(site, `${prefix?.() ?? ''}${error.message}`, error.predicted);
    throw error;
  }
}
