import type { Node } from 'libpg-query';
import type { TableColumn } from '../schema/table.js';
import { comparisonsOf } from '../syntax/comparisons.js';
import { operandsOf, referencesIn } from '../syntax/lineage.js';
import type { QueryBlock, RowSource } from '../syntax/model.js';
import { booleanNode, nodeAs } from '../syntax/nodes.js';
import { parseSelect } from '../syntax/parse.js';
import type { ResolvedQuery } from '../syntax/resolve.js';
import { type AgreedLinking, connectedBy, idOf } from './agreed.js';
import { subqueryFor } from './block-query.js';
import { finding, type SqlFinding } from './finding.js';
import type { Inspection } from './inspection.js';
import type { ExpressionUse } from './uses.js';

type IdPair = [string, string];
/** One equality between columns. It has several pairs if a side comes from a UNION. */
type Equality = { pairs: IdPair[]; use: ExpressionUse };

/** The equalities between columns of different sources in these uses. */
export function equalitiesIn(query: ResolvedQuery, uses: ExpressionUse[]): Equality[] {
  return uses.flatMap((use) =>
    (use.role === 'filter' ? comparisonsOf(query, use.node) : []).flatMap(({ left, right, kind, isNegated }) => {
      // `<> ALL (subquery)` is NOT IN.
      if (kind !== 'equal' || (isNegated && !('SubLink' in use.node))) return [];
      const sourcesOf = (nodes: Node[]): RowSource[] =>
        nodes.flatMap((node) => referencesIn(query, node)).map(({ source }) => source);
      const isOneRow = new Set([...sourcesOf([left]), ...sourcesOf(right)]).size < 2;
      const pairs = isOneRow ? [] : pairsOf(query, [left], right);
      return pairs.length > 0 ? { pairs, use } : [];
    }),
  );
}

/** Checks that the query joins on the agreed columns, and on no others. `alsoAgreed` are the joins inside formulas. */
export async function joinFindings(
  inspection: Inspection,
  { joins }: AgreedLinking,
  alsoAgreed: IdPair[],
): Promise<SqlFinding[]> {
  const { query, uses, reached } = inspection;
  const agreed = joins.map(([left, right]): IdPair => [idOf(left), idOf(right)]);
  const isAgreed = connectedBy([...agreed, ...alsoAgreed]);
  const equalities = equalitiesIn(query, uses);
  const findings = equalities.flatMap(({ pairs }) =>
    pairs.some((pair) => isAgreed(...pair))
      ? []
      : finding(
          'unagreed_join',
          `The join ${pairs[0]?.toSorted().join(' = ')} was not agreed.`,
          'Join on the columns of the linking.',
        ),
  );

  const comparedSets = [...reached.blocks].flatMap(({ statement, branches: [left, right] }) =>
    statement.op === 'SETOP_UNION' || !left || !right
      ? []
      : left.outputs.flatMap(({ expressions }, at) =>
          pairsOf(query, expressions, right.outputs[at]?.expressions ?? []),
        ),
  );
  const isUsed = connectedBy([...equalities.flatMap(({ pairs }) => pairs), ...comparedSets]);
  for (const [left, right] of joins) {
    const name = `${idOf(left)} = ${idOf(right)}`;
    const own = equalities.flatMap(({ pairs, use }) =>
      pairs.some((pair) => pair.includes(idOf(left)) && pair.includes(idOf(right))) ? use : [],
    );
    if (!isUsed(idOf(left), idOf(right))) {
      if (await isNeedless(inspection, left, right)) continue;
      findings.push(
        finding('missing_join', `The agreed join ${name} is not used.`, 'Join on it, or test it with EXISTS or IN.'),
      );
    } else if ([...reached.blocks].some((block) => pairsEveryRow(query, block, left, right))) {
      const subject = `Part of the query pairs every row of ${left.table.id} with every row of ${right.table.id}.`;
      findings.push(finding('missing_join', subject, `Join them on ${name}.`));
    } else if (await isOverridden(inspection, own))
      findings.push(
        finding(
          'no_effect',
          `The join ${name} has no effect.`,
          'The rows are the same without it. Take it out of the OR.',
        ),
      );
  }
  return findings;
}

function pairsOf(query: ResolvedQuery, left: Node[], right: Node[]): IdPair[] {
  const idsOf = (nodes: Node[]): string[] =>
    nodes.flatMap((node) => operandsOf(query, node)).flatMap(({ column }) => (column ? idOf(column) : []));
  return idsOf(left).flatMap((one) => idsOf(right).map((other): IdPair => [one, other]));
}

/** Whether a block reads both tables, and no chain of its conditions leads from one to the other. */
function pairsEveryRow(
  query: ResolvedQuery,
  { sources, conditions }: QueryBlock,
  left: TableColumn,
  right: TableColumn,
): boolean {
  const placeOf = (source: RowSource): string => String(sources.indexOf(source));
  const links = conditions.flatMap(({ node }) => {
    const places = referencesIn(query, node).map(({ source }) => placeOf(source));
    return places.map((place): IdPair => [place, places[0] ?? place]);
  });
  const isLinked = connectedBy(links);
  const placesOf = ({ table }: TableColumn): string[] =>
    sources.filter((source) => source.table === table).map(placeOf);
  const isAlone = (place: string, others: string[]): boolean =>
    others.length > 0 && !others.some((other) => isLinked(place, other));
  const isPlain = sources.every(({ node }) => !nodeAs(node, 'RangeSubselect')?.lateral);
  return (
    isPlain &&
    [[left, right] as const, [right, left] as const].some(([one, other]) =>
      placesOf(one).some((place) => isAlone(place, placesOf(other))),
    )
  );
}

/** Whether a join is always beside an OR that has no join of its own, and that lets in the same rows without it. */
async function isOverridden(inspection: Inspection, uses: ExpressionUse[]): Promise<boolean> {
  const joining = new Set(equalitiesIn(inspection.query, inspection.uses).map(({ use }) => use.node));
  const isUnderOr = ({ alternatives }: ExpressionUse): boolean => !alternatives.every((node) => joining.has(node));
  if (uses.length === 0 || !uses.every(isUnderOr) || inspection.result.count === 0) return false;
  return inspection.isSameWith((node) => (uses.some((use) => use.node === node) ? booleanNode(false) : undefined));
}

/** Whether the query reads only one side of a join, and would give the same rows if it required a match on the other. */
async function isNeedless(inspection: Inspection, left: TableColumn, right: TableColumn): Promise<boolean> {
  const sourcesOf = ({ table }: TableColumn): RowSource[] =>
    inspection.reached.sources.filter((source) => source.table === table);
  const [read, unread] = sourcesOf(left).length > 0 ? [left, right] : [right, left];
  if (sourcesOf(read).length === 0 || sourcesOf(unread).length > 0) return false;
  const columns = read.table.columns.map(({ quoted }) => quoted).join(', ');
  const matched = await parseSelect(
    `select ${columns} from ${read.table.id} where ${read.column.quoted} in (select ${unread.column.quoted} from ${unread.table.id})`,
  );
  return inspection.isSameWith((node) => {
    const source = sourcesOf(read).find((one) => one.node === node);
    return (
      source &&
      subqueryFor(
        source,
        matched.tree,
        source.columns.map(({ name }) => name),
      )
    );
  });
}
