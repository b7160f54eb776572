import { requireOptions } from '../../base/form.js';
import { field, listAt } from '../../base/json.js';
import { QueryError } from '../db/database.js';
import { COLLECTORS, SUMMARIZERS } from './allow-list.js';
import { QueryChecker, type Rules } from './check-tree.js';
import { parseSelect, type ParsedSelect, fingerprint } from './parse.js';
import { stringsOf } from './row-sources.js';
import type { Table } from '../schema/table.js';

/** A query that the guard has let through. */
export interface GuardedQuery extends ParsedSelect {
  tables: Table[];
  /** Each that lies in no other, with the shape of its query, and the CTEs that it reads. */
  ctes: { name: string; shape: string; reads: string[] }[];
}

export type Ruling = { ok: true; reason?: undefined } | { ok: false; reason: string };

/** Whether some SQL is one SELECT that calls only functions on the allow-list. It needs no database, and runs nothing. */
export async function checkQuery(sql: string, rules: Rules = {}): Promise<Ruling> {
  requireOptions(rules, { allowedFunctions: 'list?', forbiddenFunctions: 'list?', catalog: 'internal' });
  return toRuling(guardQuery(sql, rules));
}

export async function toRuling(guarding: Promise<GuardedQuery>): Promise<Ruling> {
  try {
    await guarding;
    return { ok: true };
  } catch (error) {
    if (error instanceof QueryError) return { ok: false, reason: error.message };
    throw error;
  }
}

/** Throws QueryFault. */
export async function guardQuery(sql: string, rules: Rules): Promise<GuardedQuery> {
  const statement = await parseSelect(typeof sql === 'string' ? sql : '');
  try {
    const { tables, ctes } = new QueryChecker(statement.tree, rules);
    const shaped = [...ctes].map(([{ ctename = '', ctequery, aliascolnames }, reads]) => ({
      name: ctename,
      reads,
      shape: fingerprint(aliascolnames ? { aliascolnames, ctequery } : field(ctequery, 'SelectStmt')),
    }));
    return { ...statement, tables: [...tables], ctes: shaped };
  } catch (error) {
    throw error instanceof RangeError ? new QueryError('The query is nested too deeply. Flatten it.') : error;
  }
}

/** Whether its rows are figures for groups: its own select list sums up, and collects no rows into a value. */
export function isAggregate({ tree }: Pick<ParsedSelect, 'tree'>): boolean {
  if (tree.larg && tree.rarg) return [tree.larg, tree.rarg].every((branch) => isAggregate({ tree: branch }));
  const calls = callsIn(tree.targetList);
  return calls.some((name) => SUMMARIZERS.has(name)) && !calls.some((name) => COLLECTORS.has(name));
}

/** Leaves out window functions and subqueries, which reduce no rows here. */
function callsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, node]) => {
    if (key === 'SubLink') return [];
    if (key === 'JsonArrayAgg' || key === 'JsonObjectAgg') return ['json_agg'];
    const name = key === 'FuncCall' ? (stringsOf(listAt(node, 'funcname')).at(-1) ?? '') : '';
    return [field(node, 'over') && SUMMARIZERS.has(name) ? '' : name, ...callsIn(node)];
  });
}
