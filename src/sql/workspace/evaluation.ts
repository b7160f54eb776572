import * as z from 'zod';
import type { ReviewerAction } from '../../engine/commands.js';
import { filledText, mapping } from '../../input/fields.js';
import { YamlFile } from '../../input/yaml/file.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import type { Cell, ResultSet } from '../db/database.js';

/** A question with the query that answers it. */
export type GoldQuestion = { question: string; sql: string };

const MAX_QUESTIONS = 1000;
const QUESTIONS = z
  .array(mapping({ question: filledText, sql: filledText }))
  .min(1, 'List at least one question.')
  .max(MAX_QUESTIONS, `List at most ${MAX_QUESTIONS}.`);
/** How many assignments of columns are tried, where several columns hold the same values. */
const MAX_TRIES = 1000;

/** Reads the file of `sql eval`. Throws InvalidInput with every problem. */
export function readQuestions(file: string): GoldQuestion[] {
  const yaml = new YamlFile(file);
  return yaml.finish(yaml.read(QUESTIONS));
}

/** What a person would answer who agrees with all that the agent proposes, but accepts no finding. */
export function agreeableAnswer({ review, widget }: RunSummary): ReviewerAction {
  if (review) return { kind: 'approve', review: review.id };
  const noPerson = 'Nobody is here to answer. Take the likeliest meaning, and go on.';
  if (!widget) return { kind: 'reply', text: noPerson };
  if (widget.widget === 'artifact-gate') return { kind: 'answer', answer: { confirm: true } };
  const options = (widget.options ?? []).filter(({ records }) => records?.type !== 'finding_accepted');
  const recommended = options.filter((option) => option.recommended);
  const choose = (recommended.length > 0 ? recommended : options.slice(0, 1)).map(({ id }) => id);
  return {
    kind: 'answer',
    answer:
      choose.length > 0 ? { choose: widget.widget === 'select' ? choose.slice(0, 1) : choose } : { other: noPerson },
  };
}

/** Why a result does not have the gold rows, if so. The order of rows and columns, their names and extra columns do not count. */
export function rowDifference(gold: ResultSet, actual: ResultSet): string | undefined {
  if (gold.rows.length !== actual.rows.length)
    return `The gold query gives ${gold.rows.length} rows, and this one ${actual.rows.length}.`;
  const project = ({ rows }: ResultSet, places: number[]): string =>
    rows
      .map((row) => JSON.stringify(places.map((at) => comparable(row[at] ?? null))))
      .sort()
      .join('\n');
  const own = actual.columns.map((_, at) => project(actual, [at]));
  const choices = gold.columns.map((_, at) => {
    const wanted = project(gold, [at]);
    return own.flatMap((values, place) => (values === wanted ? place : []));
  });
  const missing = gold.columns.find((_, at) => choices[at]?.length === 0);
  if (missing !== undefined) return `No column has the values of ${missing}.`;
  const assignments = choices.reduce<number[][]>(
    (some, places) => some.flatMap((one) => places.map((place) => [...one, place])).slice(0, MAX_TRIES),
    [[]],
  );
  const wanted = project(gold, [...gold.columns.keys()]);
  return assignments.some((places) => project(actual, places) === wanted)
    ? undefined
    : 'The same values are in other rows.';
}

/** A whole number is exact, and a fraction counts to nine digits. A date equals its midnight. */
function comparable(cell: Cell): Cell {
  if (cell !== null && /^-?\d+\.\d+(e[+-]?\d+)?$/.test(cell))
    return /\.0+$/.test(cell) ? cell.replace(/\.0+$/, '') : String(Number(Number(cell).toPrecision(9)));
  return cell?.replace(/ 00:00:00([+-]\d\d)?$/, '') ?? null;
}
