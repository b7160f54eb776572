import { RunthroughError } from '../base/errors.js';

/** The most that a person may give. A child's id is longer than its parent's. */
const GIVEN_CHARACTERS = 100;
const RUN_ID = /^[A-Za-z0-9](?:[\w.-]{0,218}[\w-])?$/;

/** Whether a text is a valid id, and so is safe as a folder's name. */
export function isRunId(id: string): boolean {
  return RUN_ID.test(id) && !id.includes('..');
}

/** Throws a `usage` error unless the id is valid. `isNew` is for one that a person gives to a run. */
export function requireRunId(id: string, isNew = false): void {
  if (typeof id === 'string' && isRunId(id) && (!isNew || id.length <= GIVEN_CHARACTERS)) return;
  const rule = `Use up to ${GIVEN_CHARACTERS} ASCII letters, digits, "_", "-" and single dots, beginning with a letter or digit.`;
  throw new RunthroughError('usage', `"${String(id).slice(0, 120)}" is not a valid run id. ${rule}`);
}

/** Ids for a task in ASCII, best first: its opening words, then the same with a number. */
export function* runIdsFor(task: string): Generator<string> {
  const words = task
    .slice(0, 200)
    .replace(/['`]/g, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['run'];
  const stem = words.slice(0, 5).join('-').slice(0, 40).replace(/-$/, '');
  yield stem;
  for (let count = 2; ; count++) yield `${stem}-${count}`;
}

/** Whether an id has the form that a run's children and their descendants get. */
export const isUnder = (parent: string, id: string): boolean => id.startsWith(`${parent}.`);

/** The reason for refusing an id that is taken. */
export const runExists = (id: string): string => `A run "${id}" exists already. Give this one another id.`;
