import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import { QueryError } from '../db/database.js';
import type { QueryOutput } from '../workspace/queries.js';
import { hasArtifact, type SqlContext, workspaceOf } from './context.js';

/** What came of running a query ourselves. `hash` says which query that was. */
export type QueryTestResult = { hash: string } & ((QueryOutput & { error?: undefined }) | { error: string });

export async function testQuery(context: SqlContext, sql: string): Promise<QueryTestResult> {
  const { queries } = await workspaceOf(context);
  return { hash: sha256(sql), ...(await queries.test(sql).catch(asError)) };
}

export function asError(error: unknown): { error: string } {
  if (error instanceof QueryError) return { error: error.message };
  throw error;
}

/** A generated artifact, if there is one. */
export function readGenerated<T>(context: SqlContext, file: string): T | undefined {
  return hasArtifact(context, file) ? (tryParseJson(context.read(file)) as T | undefined) : undefined;
}

let last: { key: string; outcome: QueryTestResult } | undefined;

/** For a person who looks: the saved outcome if it is of this very query, and else a new one, which holds while they look again. */
export async function resultToShow(
  context: SqlContext,
  sql: string,
  known: QueryTestResult | undefined,
): Promise<QueryTestResult> {
  if (known?.hash === sha256(sql)) return known;
  const key = JSON.stringify([context.root, context.run, sql, Math.floor(Date.now() / 60_000)]);
  if (last?.key !== key) last = { key, outcome: await testQuery(context, sql) };
  return last.outcome;
}
