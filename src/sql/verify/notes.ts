import type { Node } from 'libpg-query';
import { groupBy } from '../../base/group-by.js';
import { plural } from '../../base/text/plural.js';
import { QueryError } from '../db/database.js';
import { isText } from '../schema/table.js';
import { comparisonsOf } from '../syntax/comparisons.js';
import { deparseExpression } from '../syntax/deparse.js';
import { dependenciesOf, isCorrelated, referencesIn } from '../syntax/lineage.js';
import type { QueryBlock } from '../syntax/model.js';
import { conjunction, functionOf, isNull, nodeAs, partsOf, target } from '../syntax/nodes.js';
import { fingerprint } from '../syntax/parse.js';
import { type AgreedLinking, idOf, valueSubject } from './agreed.js';
import { rowsOf, selectRows } from './block-query.js';
import type { Inspection } from './inspection.js';
import { equalitiesIn } from './joins.js';
import { isLiteralFor, literalUses } from './values.js';

/** What a reviewer should know about a result, though it is no reason to block it. */
export async function notesOn(inspection: Inspection, linking?: AgreedLinking): Promise<string[]> {
  const notes = [
    ...(inspection.result.count === 0 ? ['The result is empty.'] : []),
    ...(isAllNull(inspection.result) ? ['The result is only NULL, so it may be that no row matched.'] : []),
    ...(linking ? filterNotes(inspection, linking) : []),
  ];
  try {
    for (const block of inspection.reached.blocks)
      notes.push(...(await droppedByFilter(inspection, block)), ...(await droppedByAggregate(inspection, block)));
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    notes.push(`It could not be checked whether NULLs drop rows: ${error.message}`);
  }
  return [...new Set(notes)];
}

const isAllNull = ({ count, rows }: Inspection['result']): boolean =>
  count === 1 && rows[0]?.every((cell) => cell === null) === true;

/** Filters on text that the linking lacks, and agreed values whose rows are left out though the linking does not say so. */
function filterNotes(inspection: Inspection, { values, formulas }: AgreedLinking): string[] {
  return literalUses(inspection).flatMap(({ use, literal }) => {
    if (use.role !== 'filter' || literal.kind === 'range' || !isText(literal.column.column)) return [];
    const subject = valueSubject(idOf(literal.column), literal.text);
    const agreed = values.find(
      ({ column, value }) => idOf(column) === idOf(literal.column) && isLiteralFor(literal, value),
    );
    if (agreed)
      return !agreed.filter && use.isNegated !== literal.isNegated ? `It leaves out what has ${subject}.` : [];
    return formulas.some(({ sql }) => sql.includes(literal.text))
      ? []
      : `It also filters on ${subject}, which is not in the linking.`;
  });
}

const mayBeNull = ({ query }: Inspection, node: Node): boolean =>
  dependenciesOf(query, node).some(({ column }) => column.nullable) ||
  referencesIn(query, node).some(({ source }) => source.isOptional);

/** Counts the rows for which WHERE is neither true nor false. */
async function droppedByFilter(inspection: Inspection, block: QueryBlock): Promise<string[]> {
  const { query, uses } = inspection;
  const { from, where } = rowsOf(query, block);
  // A NULL in a join's column only means that the row has no match. Under NOT IN, though, one NULL drops every row.
  const joins = equalitiesIn(query, uses).flatMap(({ use }) =>
    !use.isNegated && !comparisonsOf(query, use.node)[0]?.isNegated ? use.node : [],
  );
  const isTwoValued = (node: Node): boolean =>
    'NullTest' in node || partsOf(node).some((part) => nodeAs(part, 'SubLink')?.subLinkType === 'EXISTS_SUBLINK');
  const doubtful = where.filter((node) => !joins.includes(node) && !isTwoValued(node) && mayBeNull(inspection, node));
  if (doubtful.length === 0) return [];
  const rows = { from, where: [...where.filter((node) => !doubtful.includes(node)), isNull(conjunction(doubtful))] };
  const counts = await countNulls(inspection, block, rows, doubtful);
  return counts.map(({ count, sql }) => `A NULL drops ${plural(count, 'row')} from the filter ${sql}.`);
}

/** Counts the rows that `sum` and `avg` skip because their argument is NULL. A CASE may give NULL on purpose. */
async function droppedByAggregate(inspection: Inspection, block: QueryBlock): Promise<string[]> {
  const { query, uses } = inspection;
  const all = uses.flatMap(({ node, block: own }) =>
    own === block && /^(sum|avg)$/.test(functionOf(node)) && !nodeAs(node, 'FuncCall')?.over
      ? (nodeAs(node, 'FuncCall')?.args ?? [])
      : [],
  );
  const isOwnNull = (node: Node): boolean => !referencesIn(query, node).some(({ source }) => source.isOptional);
  const doubtful = groupBy(all, fingerprint)
    .map(([node]) => node)
    .filter(
      (node) =>
        !('CaseExpr' in node) && mayBeNull(inspection, node) && isOwnNull(node) && !isCorrelated(query, node, block),
    );
  if (doubtful.length === 0) return [];
  const counts = await countNulls(inspection, block, rowsOf(query, block), doubtful);
  return counts.map(({ count, sql }) => `${sql} is NULL in ${plural(count, 'row')}, which its sum or average skips.`);
}

async function countNulls(
  inspection: Inspection,
  block: QueryBlock,
  rows: { from: Node[]; where: Node[] },
  nodes: Node[],
): Promise<{ count: number; sql: string }[]> {
  const inner = await selectRows(
    block,
    rows,
    nodes.map((node, at) => target(node, `c${at}`)),
  );
  const [cells = []] = await inspection.rows(
    `select ${nodes.map((_, at) => `count(*) - count(c${at})`).join(', ')} from (${inner}) as found`,
  );
  const all = await Promise.all(
    nodes.map(async (node, at) => ({ count: Number(cells[at]), sql: await deparseExpression(node) })),
  );
  return all.filter(({ count }) => count > 0);
}
