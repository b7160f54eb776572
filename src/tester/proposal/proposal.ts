import { firstLine } from '../../base/text/printable.js';
import { isMapping } from '../../input/zod-issues.js';

export interface Expectation {
  id: string;
  statement: string;
  /** Where a test takes hold of it, in any form. An entry with none needs no test. */
  handle: unknown;
  component?: string;
  [extra: string]: unknown;
}

export interface Dataset {
  expectation: string;
  via: (typeof WAYS)[number];
  [extra: string]: unknown;
}

export type Question = string | { about?: unknown; question: string };

export interface Proposal {
  expectations: Expectation[];
  datasets: Dataset[];
  open_questions: Question[];
}

/** What an agent gave, or else every fault in it. */
export type Checked<T> = { value: T; faults?: undefined } | { value?: undefined; faults: string[] };

const WAYS = ['none', 'command', 'event', 'seed'] as const;
const MOST_EXPECTATIONS = 500;

export const isText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';
export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && !isText(value));
const quoted = (id: string): string => JSON.stringify(firstLine(id, 80));

/**
 * The one check of a proposal, for the server, the workflow and `validate`. A fault names places and ids, and never quotes a
 * dataset. With `components`, an expectation may name only one of those.
 */
export function checkProposal(answer: unknown, components?: readonly string[]): Checked<Proposal> {
  if (!isMapping(answer))
    return { faults: ['The proposal must be an object with "expectations", "datasets" and "open_questions".'] };
  const faults: string[] = [];
  const open_questions = [answer.open_questions].flat().filter((question) => !isBlank(question));
  for (const [index, question] of open_questions.entries()) {
    if (isText(isMapping(question) ? question.question : question)) continue;
    faults.push(`open_questions[${index}] must be text, or { about, question }.`);
  }
  const listOf = (key: string, mayBeAbsent: boolean): unknown[] => {
    const value = answer[key];
    if (!Array.isArray(value) && !(mayBeAbsent && isBlank(value))) faults.push(`"${key}" must be a list.`);
    return Array.isArray(value) ? value : [];
  };
  const expectations = listOf('expectations', open_questions.length > 0);
  if (expectations.length > MOST_EXPECTATIONS)
    return { faults: [`There are more than ${MOST_EXPECTATIONS} expectations. Split the task.`] };
  const datasets = expectations.length > 0 ? listOf('datasets', true) : [];

  const ids = new Set<string>();
  for (const [index, expectation] of expectations.entries()) {
    for (const fault of expectationFaults(expectation, ids, components)) faults.push(`expectations[${index}]${fault}`);
  }
  const served = new Set<string>();
  for (const [index, dataset] of datasets.entries()) {
    for (const fault of datasetFaults(dataset, ids, served)) faults.push(`datasets[${index}]${fault}`);
  }
  for (const id of ids) {
    if (!served.has(id)) faults.push(`${quoted(id)} has no dataset. Add one, with "via": "none" if it needs no state.`);
  }
  return faults.length > 0 ? { faults } : { value: { expectations, datasets, open_questions } as Proposal };
}

function* expectationFaults(one: unknown, ids: Set<string>, components?: readonly string[]): Generator<string> {
  if (!isMapping(one)) return yield ' must be an object with "id", "statement" and "handle".';
  const { id, statement, handle, component } = one;
  if (!isText(id) || id.length > 100 || /\s/.test(id))
    yield '.id must be text with no spaces, of at most 100 characters, such as "E1".';
  else if (ids.has(id)) yield `.id repeats ${quoted(id)}. Give each expectation its own.`;
  if (isText(id)) ids.add(id);
  if (!isText(statement)) yield '.statement must say, as text, what can be observed.';
  if (isBlank(handle)) yield '.handle must say where a test takes hold, such as a route or a routing key.';
  if (!isBlank(component) && (!isText(component) || components?.includes(component) === false)) {
    yield `.component must be ${components ? `one of: ${components.join(', ')}` : 'a name'}.`;
  }
  for (const key of ['dataset', 'datasets']) {
    if (key in one) yield `.${key} would be shown to the implementer. Keep it under "datasets" alone.`;
  }
}

function* datasetFaults(one: unknown, ids: Set<string>, served: Set<string>): Generator<string> {
  if (!isMapping(one)) return yield ' must be an object with "expectation" and "via".';
  const { expectation, via, steps, because, provided_by } = one;
  const isProposed = (id: unknown): boolean => typeof id === 'string' && ids.has(id);
  if (!isText(expectation)) yield '.expectation must be the id of an expectation.';
  else if (!ids.has(expectation))
    yield `.expectation is ${quoted(expectation)}, which is not proposed. Remove it, or mend the id.`;
  else if (served.has(expectation)) yield ` is a second dataset for ${quoted(expectation)}. Merge the two.`;
  else served.add(expectation);

  if (!WAYS.some((way) => way === via)) yield `.via must be one of: ${WAYS.join(', ')}.`;
  if ((via === 'command' || via === 'event') && !(Array.isArray(steps) && steps.length > 0 && !steps.some(isBlank))) {
    yield `.steps must list the ${via}s that build the state.`;
  }
  if (via === 'seed' && !isText(because)) yield '.because must say why the data is itself the subject.';
  if ((via === 'seed' || !isBlank(provided_by)) && !isProposed(provided_by)) {
    yield '.provided_by must be the id of the proposed expectation that provides it, since the implementer reads only those.';
  }
}

export function questionInWords(question: Question): string {
  if (typeof question === 'string') return question;
  return isBlank(question.about) ? question.question : `${inWords(question.about)}: ${question.question}`;
}

export const inWords = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
