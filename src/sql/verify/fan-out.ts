import type { Node } from 'libpg-query';
import { groupBy } from '../../base/group-by.js';
import { plural } from '../../base/text/plural.js';
import { deparseExpression } from '../syntax/deparse.js';
import type { QueryBlock } from '../syntax/model.js';
import { conjunction, functionOf, target } from '../syntax/nodes.js';
import { fingerprint } from '../syntax/parse.js';
import { type AggregatedRows, aggregatedBy, leavesOf } from './aggregate-rows.js';
import { rowsOf, selectRows } from './block-query.js';
import { finding, type SqlFinding } from './finding.js';
import type { Inspection } from './inspection.js';
import { type RowPath, withRowIds } from './row-ids.js';
import { hasDeclaredKey, UniquenessProver, type UniquenessTest } from './uniqueness.js';

/** How many joined rows an aggregate takes from one choice of tables, and how many of those are different. */
type RowCounts = { paths: RowPath[]; joined: number; distinct: number };

/** Most repeats show in the first rows, so only a query that has none there needs a closer look. */
const SAMPLE_ROWS = 10_000;

const repeats = ({ joined, distinct }: RowCounts): boolean => joined > distinct;

/** Finds each `sum`, `avg` and `count` in a block that takes the same row more than once because of a join. */
export async function fanOutFindings(inspection: Inspection, block: QueryBlock): Promise<SqlFinding[]> {
  const { query, uses } = inspection;
  const calls = groupBy(
    uses.flatMap((use) => (use.block === block && functionOf(use.node) ? use.node : [])),
    fingerprint,
  );
  const all = calls.flatMap(([node]) => aggregatedBy(query, block, node) ?? []);
  const doubtful = await unproved(all, block, new UniquenessProver(query, hasDeclaredKey));
  if (doubtful.length === 0) return [];

  const sample = await countRows(inspection, block, doubtful, SAMPLE_ROWS);
  const isPartial = sample.rows >= SAMPLE_ROWS;
  const findings = await describe(
    block,
    sample.counts,
    isPartial ? `In its first ${plural(SAMPLE_ROWS, 'row')}, the` : 'The',
  );
  const open = doubtful.flatMap((one) => {
    const choices = sample.counts.get(one)?.flatMap((counts) => (repeats(counts) ? [] : [counts.paths])) ?? [];
    return isPartial && choices.length > 0 ? { ...one, choices } : [];
  });
  const rest = await unproved(open, block, new UniquenessProver(query, uniqueInData(inspection)));
  return rest.length === 0
    ? findings
    : [...findings, ...(await describe(block, (await countRows(inspection, block, rest)).counts, 'The'))];
}

async function unproved(all: AggregatedRows[], block: QueryBlock, prover: UniquenessProver): Promise<AggregatedRows[]> {
  const left: AggregatedRows[] = [];
  for (const aggregate of all) {
    let isSafe = aggregate.choices.length === 0;
    for (const paths of aggregate.choices) isSafe ||= await prover.occursOnce(block, paths, aggregate.keys);
    if (!isSafe) left.push(aggregate);
  }
  return left;
}

/** Warehouses often declare no keys, and a scan of a small table is far cheaper than a count over the whole join. */
function uniqueInData(inspection: Inspection): UniquenessTest {
  const answers = new Map<string, boolean>();
  return async (table, columns) => {
    const sql = `select 1 from ${table.id} group by ${columns.join(', ')} having count(*) > 1 limit 1`;
    if (!answers.has(sql))
      answers.set(sql, (await hasDeclaredKey(table, columns)) || (await inspection.rows(sql)).length === 0);
    return answers.get(sql) === true;
  };
}

/** Counts for all of a block's aggregates in one pass over its joined rows, or over the first `limit` of them. */
async function countRows(
  inspection: Inspection,
  block: QueryBlock,
  aggregates: AggregatedRows[],
  limit?: number,
): Promise<{ rows: number; counts: Map<AggregatedRows, RowCounts[]> }> {
  const { from, where, keys: outerKeys } = rowsOf(inspection.query, block);
  const paths = aggregates.flatMap(({ choices }) => choices.flat());
  const rewritten = withRowIds(from, paths, inspection.catalog);
  const columns = new Map<string, { name: string; node: Node }>();
  const nameOf = (node: Node): string => {
    const column = columns.get(fingerprint(node)) ?? { name: `c${columns.size}`, node };
    columns.set(fingerprint(node), column);
    return column.name;
  };
  const tests = aggregates.map(({ choices, keys, filters }) =>
    choices.map((choice) => {
      const ids = choice.flatMap((path) => rewritten.ids[paths.indexOf(path)] ?? []).map(nameOf);
      const conditions = [
        `(${ids.map((id) => `${id} is not null`).join(' or ')})`,
        ...(filters.length > 0 ? [nameOf(conjunction(filters))] : []),
      ];
      const groups = [...[...outerKeys, ...keys].map(nameOf), ...ids];
      const perRow = `select count(*) as n from joined where ${conditions.join(' and ')} group by ${groups.join(', ')}`;
      return `(select coalesce(sum(n), 0) || ' ' || count(*) from (${perRow}) as per_row)`;
    }),
  );
  const distinct = [...new Set(tests.flat())];
  const targets = [...columns.values()].map(({ name, node }) => target(node, name));
  const joined = await selectRows(block, { from: rewritten.from, where }, targets);
  const list = [limit ? '(select count(*) from joined)' : '0', ...distinct].join(', ');
  const [[rows, ...cells] = []] = await inspection.rows(
    `with joined as (${joined}${limit ? ` limit ${limit}` : ''}) select ${list}`,
  );
  const counts = aggregates.map((aggregate, at): [AggregatedRows, RowCounts[]] => [
    aggregate,
    aggregate.choices.map((choice, index) => {
      const [total = 0, different = 0] = String(cells[distinct.indexOf(tests[at]?.[index] ?? '')])
        .split(' ')
        .map(Number);
      return { paths: choice, joined: total, distinct: different };
    }),
  ]);
  return { rows: Number(rows), counts: new Map(counts) };
}

async function describe(
  block: QueryBlock,
  counted: Map<AggregatedRows, RowCounts[]>,
  opening: string,
): Promise<SqlFinding[]> {
  const findings: SqlFinding[] = [];
  for (const [{ call }, all] of counted) {
    // A table that an outer join never matched says nothing about what is being counted.
    const counts = all.filter(({ joined }) => joined > 0);
    if (counts.length === 0 || !counts.every(repeats)) continue;
    const nameOf = (paths: RowPath[], between = ' with '): string =>
      paths.map((path) => path.at(-1)?.table?.id ?? path.at(-1)?.cte ?? path.at(-1)?.alias).join(between);
    const names = all.length > 1 ? 'every joined table' : nameOf(counts[0]?.paths ?? []);
    const figures = counts.map(
      ({ paths, joined, distinct }) =>
        `${plural(distinct, 'row')} of ${nameOf(paths)} into ${joined.toLocaleString('en')}`,
    );
    // The subject names the whole join, so that accepting it does not accept a further one.
    const subject = `${await deparseExpression(call)} takes rows of ${names} more than once, in the join of ${nameOf(leavesOf(block), ' and ')}.`;
    findings.push(
      finding(
        'fan_out',
        subject,
        `${opening} join turns ${figures.join(', and ')}. Aggregate before you join, or test the other table with EXISTS.`,
      ),
    );
  }
  return findings;
}
