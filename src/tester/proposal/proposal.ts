import { firstLine } from '../../base/text/printable.js';
import { isMapping } from '../../input/zod-issues.js';

/** One behaviour of a component that the tester will assert from outside. */
export interface Expectation {
  id: string;
  statement: string;
  /** The entry point that a test uses, such as a route, in any form. An entry with none needs no test. */
  handle: unknown;
  component?: string;
  [extra: string]: unknown;
}

/** How the test of one expectation gets its starting state. The implementer never sees it. */
export interface Dataset {
  expectation: string;
  via: (typeof DATASET_SOURCES)[number];
  [extra: string]: unknown;
}

/** Something that the task leaves open, and that a person must decide. */
export type Question = string | { about?: unknown; question: string };

/** What the tester says it will test, before anything is built. */
export interface Proposal {
  expectations: Expectation[];
  datasets: Dataset[];
  open_questions: Question[];
}

/** An agent's answer if it is valid, or else all of its validation errors. */
export type Checked<T> = { value: T; faults?: undefined } | { value?: undefined; faults: string[] };

const DATASET_SOURCES = ['none', 'command', 'event', 'seed'] as const;
const MAX_EXPECTATIONS = 500;

/** Whether a value is a string with more than whitespace in it. */
export const isText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';
/** Whether a value is absent, or a string of whitespace. */
export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && !isText(value));
/** A list as it is, or a lone value as a list, without blank items. */
export const asList = (value: unknown): unknown[] => [value].flat().filter((item) => !isBlank(item));
const quoted = (id: string): string => JSON.stringify(firstLine(id, 80));

/**
 * Validates a proposal, for the server, the workflow and `validate` alike. An error names places and ids, and never
 * quotes a dataset. With `components`, an expectation may name only one of those.
 */
export function checkProposal(answer: unknown, components?: readonly string[]): Checked<Proposal> {
  if (!isMapping(answer))
    return { faults: ['The proposal must be an object with "expectations", "datasets" and "open_questions".'] };
  const errors: string[] = [];
  const open_questions = asList(answer.open_questions);
  for (const [index, question] of open_questions.entries()) {
    if (isText(isMapping(question) ? question.question : question)) continue;
    errors.push(`open_questions[${index}] must be text, or { about, question }.`);
  }
  const listOf = (key: string, mayBeAbsent: boolean): unknown[] => {
    const value = answer[key];
    if (!Array.isArray(value) && !(mayBeAbsent && isBlank(value))) errors.push(`"${key}" must be a list.`);
    return Array.isArray(value) ? value : [];
  };
  const expectations = listOf('expectations', open_questions.length > 0).map(withTextIds);
  if (expectations.length > MAX_EXPECTATIONS)
    return { faults: [`There are more than ${MAX_EXPECTATIONS} expectations. Split the task.`] };
  const datasets = expectations.length > 0 ? listOf('datasets', true).map(withTextIds) : [];

  const ids = new Set<string>();
  for (const [index, expectation] of expectations.entries()) {
    for (const error of expectationErrors(expectation, ids, components)) errors.push(`expectations[${index}]${error}`);
  }
  const covered = new Set<string>();
  for (const [index, dataset] of datasets.entries()) {
    for (const error of datasetErrors(dataset, ids, covered)) errors.push(`datasets[${index}]${error}`);
  }
  for (const id of ids) {
    if (!covered.has(id))
      errors.push(`${quoted(id)} has no dataset. Add one, with "via": "none" if it needs no state.`);
  }
  return errors.length > 0 ? { faults: errors } : { value: { expectations, datasets, open_questions } as Proposal };
}

/** An id may be given as a number. */
function withTextIds(entry: unknown): unknown {
  if (!isMapping(entry)) return entry;
  const numeric = ['id', 'expectation', 'provided_by'].filter((key) => typeof entry[key] === 'number');
  return { ...entry, ...Object.fromEntries(numeric.map((key) => [key, `${entry[key]}`])) };
}

function* expectationErrors(one: unknown, ids: Set<string>, components?: readonly string[]): Generator<string> {
  if (!isMapping(one)) return yield ' must be an object with "id", "statement" and "handle".';
  const { id, statement, handle, component } = one;
  if (!isText(id) || id.length > 100 || /[^\S ]/.test(id))
    yield '.id must be one line of at most 100 characters, such as "E1".';
  else if ([...ids].some((other) => tokenOf(other) === tokenOf(id)))
    yield `.id repeats ${quoted(id)}. Give each expectation its own.`;
  if (isText(id)) ids.add(id);
  if (!isText(statement)) yield '.statement must say, as text, what can be observed.';
  if (handle !== null && isBlank(handle))
    yield '.handle must say which entry point a test uses, such as a route or a routing key, or be null if there is none.';
  if (!isBlank(component) && (!isText(component) || components?.includes(component) === false)) {
    yield `.component must be ${components ? `one of: ${components.join(', ')}` : 'a name'}.`;
  }
  for (const key of ['dataset', 'datasets']) {
    if (key in one) yield `.${key} would be shown to the implementer. Keep it under "datasets" alone.`;
  }
}

function* datasetErrors(one: unknown, ids: Set<string>, covered: Set<string>): Generator<string> {
  if (!isMapping(one)) return yield ' must be an object with "expectation" and "via".';
  const { expectation, via, steps, because, provided_by } = one;
  const isProposed = (id: unknown): boolean => typeof id === 'string' && ids.has(id);
  if (!isText(expectation)) yield '.expectation must be the id of an expectation.';
  else if (!ids.has(expectation))
    yield `.expectation is ${quoted(expectation)}, which is not proposed. Remove it, or correct the id.`;
  else if (covered.has(expectation)) yield ` is a second dataset for ${quoted(expectation)}. Merge the two.`;
  else covered.add(expectation);

  if (!DATASET_SOURCES.some((source) => source === via)) yield `.via must be one of: ${DATASET_SOURCES.join(', ')}.`;
  if ((via === 'command' || via === 'event') && !(Array.isArray(steps) && steps.length > 0 && !steps.some(isBlank))) {
    yield `.steps must list the ${via}s that build the state.`;
  }
  if (via === 'seed' && !isText(because)) yield '.because must say why the data is itself the subject.';
  if (via === 'seed' && !isProposed(provided_by)) {
    yield '.provided_by must be the id of the proposed expectation that provides it, since the implementer reads only those.';
  }
}

/** An id as it appears in a report, whose readers allow no whitespace in one. */
export const tokenOf = (id: string): string => id.replace(/\s/g, '_');

/** A string as it is, and any other value as JSON. */
export const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
