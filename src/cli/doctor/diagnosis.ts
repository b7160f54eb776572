import { explained, RunthroughError } from '../../base/errors.js';

/** `absent` is for what only some work needs. A `problem` stops work that this project is set up for. */
export type Health = 'ok' | 'absent' | 'warning' | 'problem';

export interface Diagnosis {
  subject: string;
  status: Health;
  message: string;
}

export type Finding = Omit<Diagnosis, 'subject'>;

export const found = (status: Health, message: string): Finding => ({ status, message });

/** What a look at one subject finds. An error that a person can mend is a problem, and stops no other look. */
export async function examine(subject: string, look: () => Finding[] | Promise<Finding[]>): Promise<Diagnosis[]> {
  try {
    return (await look()).map((finding) => ({ subject, ...finding }));
  } catch (thrown) {
    const error = explained(thrown);
    if (error instanceof RunthroughError) return [{ subject, ...found('problem', error.message) }];
    throw error;
  }
}
