import type { Node } from 'libpg-query';
import type { TableColumn } from '../schema/table.js';
import { type Comparison, comparisonsOf } from './comparisons.js';
import { type Operand, operandsOf } from './lineage.js';
import { constantOf, nodeAs } from './nodes.js';
import type { ResolvedQuery } from './resolve.js';

/** A constant that a query compares with a table's column. */
export interface ComparedLiteral extends Pick<Comparison, 'kind' | 'isNegated'> {
  column: TableColumn;
  /** The functions that are applied to the column first, such as `lower`. */
  functions: string[];
  /** The constant, after any `lower` or `upper` around it. */
  text: string;
  node: Node;
}

/** The constants that a node compares with columns, on whichever side they are. */
export function literalsComparedBy(query: ResolvedQuery, node: Node): ComparedLiteral[] {
  return comparisonsOf(query, node).flatMap(({ left, right, kind, isNegated }) => {
    const [one, other] = [operandsOf(query, left), right.flatMap((item) => operandsOf(query, item))];
    const pairs = (columns: Operand[], constants: Operand[]): ComparedLiteral[] =>
      columns.flatMap(({ column, functions }) =>
        column
          ? constants.flatMap((constant) =>
              textsOf(constant, node).map((text) => ({
                column,
                functions,
                text,
                node: constant.node,
                kind,
                isNegated,
              })),
            )
          : [],
      );
    return [...pairs(one, other), ...pairs(other, one)];
  });
}

/** Text after these functions of PostgreSQL's. Any that does not change a value's spelling is ignored. */
export function applyFunctions(text: string, functions: string[]): string {
  const cased = functions.includes('lower')
    ? text.toLowerCase()
    : functions.includes('upper')
      ? text.toUpperCase()
      : text;
  const trimmed = functions.some((name) => name.endsWith('trim')) ? cased.trim() : cased;
  return functions.includes('unaccent') ? trimmed.normalize('NFD').replace(/\p{M}/gu, '') : trimmed;
}

/** A constant's text, or the items of one like `'{a,b}'` where an array is expected. */
function textsOf({ node, functions }: Operand, comparison: Node): string[] {
  const text = constantOf(node);
  if (text === undefined) return [];
  const takesArray = /_(ANY|ALL)$/.test(nodeAs(comparison, 'A_Expr')?.kind ?? '');
  if (!takesArray || !/^\{.*\}$/s.test(text)) return [applyFunctions(text, functions)];
  const items = text.slice(1, -1).matchAll(/\s*(?:"((?:[^"\\]|\\.)*)"|([^,]+))/gs);
  return [...items].map(([, quoted, bare = '']) => quoted?.replace(/\\(.)/gs, '$1') ?? bare.trim());
}
