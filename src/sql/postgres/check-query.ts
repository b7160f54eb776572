import { checkOptions, INTERNAL, LIST } from '../../base/check-arguments.js';
import { field, listAt } from '../../base/json.js';
import { QueryError } from '../db/database.js';
import type { Table } from '../schema/table.js';
import { COLLECTORS, SUMMARIZERS } from '../syntax/aggregates.js';
import { stringsOf } from '../syntax/nodes.js';
import { fingerprint, type ParsedSelect, parseSelect } from '../syntax/parse.js';
import { QueryChecker, type Rules } from './check-tree.js';

/** A query that has passed the guard, with the tables that it reads. */
export interface GuardedQuery extends ParsedSelect {
  tables: Table[];
  /** The top-level CTEs, each with its query's fingerprint and the CTEs that it reads. */
  ctes: { name: string; fingerprint: string; reads: string[] }[];
}

/** Whether the guard allows a query, and if not, why. */
export type Ruling = { ok: true; reason?: undefined } | { ok: false; reason: string };

/** Checks that SQL is one SELECT and calls only allowed functions. It needs no database, and runs nothing. */
export async function checkQuery(sql: string, rules: Rules = {}): Promise<Ruling> {
  checkOptions(rules, { allowedFunctions: LIST, forbiddenFunctions: LIST, catalog: INTERNAL });
  return toRuling(guardQuery(sql, rules));
}

/** Turns the guard's result, or its QueryError, into a ruling. */
export async function toRuling(pending: Promise<GuardedQuery>): Promise<Ruling> {
  try {
    await pending;
    return { ok: true };
  } catch (error) {
    if (error instanceof QueryError) return { ok: false, reason: error.message };
    throw error;
  }
}

/** Parses and checks a query. Throws QueryError if it is not allowed. */
export async function guardQuery(sql: string, rules: Rules): Promise<GuardedQuery> {
  const statement = await parseSelect(typeof sql === 'string' ? sql : '');
  try {
    const { tables, ctes } = new QueryChecker(statement.tree, rules);
    const described = [...ctes].map(([{ ctename = '', ctequery, aliascolnames }, reads]) => ({
      name: ctename,
      reads,
      fingerprint: fingerprint(aliascolnames ? { aliascolnames, ctequery } : field(ctequery, 'SelectStmt')),
    }));
    return { ...statement, tables: [...tables], ctes: described };
  } catch (error) {
    throw error instanceof RangeError ? new QueryError('The query is nested too deeply. Flatten it.') : error;
  }
}

/** Whether a query returns only summaries: its select list aggregates, and collects no rows into a value. */
export function isAggregate({ tree }: Pick<ParsedSelect, 'tree'>): boolean {
  if (tree.larg && tree.rarg) return [tree.larg, tree.rarg].every((branch) => isAggregate({ tree: branch }));
  const calls = callsIn(tree.targetList);
  return calls.some((name) => SUMMARIZERS.has(name)) && !calls.some((name) => COLLECTORS.has(name));
}

/** The functions called, ignoring window aggregates and subqueries, which do not reduce the outer rows. */
function callsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, node]) => {
    if (key === 'SubLink') return [];
    if (key === 'JsonArrayAgg' || key === 'JsonObjectAgg') return ['json_agg'];
    const name = key === 'FuncCall' ? (stringsOf(listAt(node, 'funcname')).at(-1) ?? '') : '';
    return [field(node, 'over') && SUMMARIZERS.has(name) ? '' : name, ...callsIn(node)];
  });
}
