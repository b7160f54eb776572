import { RunthroughError, toUserError } from '../../base/errors.js';

/** `absent` is for what only some work needs. A `problem` stops work that this project is set up for. */
export type Health = 'ok' | 'absent' | 'warning' | 'problem';

export interface Diagnosis {
  subject: string;
  status: Health;
  message: string;
}

export type CheckOutcome = Omit<Diagnosis, 'subject'>;

export const found = (status: Health, message: string): CheckOutcome => ({ status, message });

/** What a look at one subject finds. An error that a person can mend is a problem, and stops no other look. */
export async function examine(
  subject: string,
  look: () => CheckOutcome[] | Promise<CheckOutcome[]>,
): Promise<Diagnosis[]> {
  try {
    return (await look()).map((finding) => ({ subject, ...finding }));
  } catch (thrown) {
    const error = toUserError(thrown);
    if (error instanceof RunthroughError) return [{ subject, ...found('problem', error.message) }];
    throw error;
  }
}
