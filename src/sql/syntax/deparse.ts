import type { Node, SelectStmt } from 'libpg-query';
import { deparseSync } from 'pgsql-deparser';
import { QueryError, quoteName } from '../db/database.js';
import { conjunction, nodeAs, rewrite, target } from './nodes.js';
import { fingerprint, parseSelect } from './parse.js';

/** A SELECT statement with these clauses, and the defaults that the parser gives it. */
export const selectOf = (clauses: SelectStmt): SelectStmt => ({
  limitOption: 'LIMIT_OPTION_DEFAULT',
  op: 'SETOP_NONE',
  ...clauses,
});

/** Writes a tree as SQL. The text is parsed again and compared, since the deparser drops some parentheses. */
export async function deparse(statement: SelectStmt): Promise<string> {
  const text = deparseSync({ SelectStmt: withQuotedCtes(statement) }, { pretty: false });
  if (fingerprint(flattened((await parseSelect(text)).tree)) === fingerprint(flattened(statement))) return text;
  throw new QueryError('Part of it has a form that cannot be rewritten for a test.');
}

/** Writes an expression as SQL. */
export async function deparseExpression(node: Node): Promise<string> {
  return (await deparse(selectOf({ targetList: [target(node)] }))).replace(/^SELECT /, '');
}

/** The deparser quotes every name but a CTE's. */
function withQuotedCtes<T>(tree: T): T {
  return rewrite(tree, (node) => {
    const cte = nodeAs(node, 'CommonTableExpr');
    return cte && { CommonTableExpr: { ...withQuotedCtes(cte), ctename: quoteName(cte.ctename ?? '') } };
  });
}

/** The parser merges an AND into the AND around it. */
function flattened<T>(tree: T): T {
  return rewrite(tree, (node) => {
    const { boolop, args = [] } = nodeAs(node, 'BoolExpr') ?? {};
    return boolop === 'AND_EXPR' ? conjunction(flattened(args)) : undefined;
  });
}
