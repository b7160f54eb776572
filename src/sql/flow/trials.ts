import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import { QueryError } from '../db/database.js';
import type { QueryTest } from '../workspace/queries.js';
import { has, type SqlContext, workspaceOf } from './context.js';

/** What came of running a query ourselves. `hash` says which query that was. */
export type QueryTestResult = { hash: string } & ((QueryTest & { error?: undefined }) | { error: string });

export async function tried(context: SqlContext, sql: string): Promise<QueryTestResult> {
  const { queries } = await workspaceOf(context);
  return { hash: sha256(sql), ...(await queries.trial(sql).catch(asError)) };
}

export function asError(error: unknown): { error: string } {
  if (error instanceof QueryError) return { error: error.message };
  throw error;
}

/** A generated artifact, if there is one. */
export function saved<T>(context: SqlContext, file: string): T | undefined {
  return has(context, file) ? (tryParseJson(context.read(file)) as T | undefined) : undefined;
}

let last: { key: string; outcome: QueryTestResult } | undefined;

/** For a person who looks: the saved outcome if it is of this very query, and else a new one, which holds while they look again. */
export async function shown(
  context: SqlContext,
  sql: string,
  known: QueryTestResult | undefined,
): Promise<QueryTestResult> {
  if (known?.hash === sha256(sql)) return known;
  const key = JSON.stringify([context.root, context.run, sql, Math.floor(Date.now() / 60_000)]);
  if (last?.key !== key) last = { key, outcome: await tried(context, sql) };
  return last.outcome;
}
