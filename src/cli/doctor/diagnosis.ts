import { RunthroughError, toUserError } from '../../base/errors.js';

/** `absent` is an optional thing that is missing. A `problem` stops work that this project is set up for. */
export type HealthStatus = 'ok' | 'absent' | 'warning' | 'problem';

/** One row of `doctor`'s report. */
export interface Diagnosis {
  subject: string;
  status: HealthStatus;
  message: string;
}

/** A diagnosis before it is given its subject. */
export type DoctorResult = Omit<Diagnosis, 'subject'>;

/** Makes the outcome of a check. */
export const found = (status: HealthStatus, message: string): DoctorResult => ({ status, message });

/** Runs the check of one subject. A user error becomes a problem, so that the other checks still run. */
export async function examine(
  subject: string,
  check: () => DoctorResult[] | Promise<DoctorResult[]>,
): Promise<Diagnosis[]> {
  try {
    return (await check()).map((finding) => ({ subject, ...finding }));
  } catch (thrown) {
    const error = toUserError(thrown);
    if (error instanceof RunthroughError) return [{ subject, ...found('problem', error.message) }];
    throw error;
  }
}
