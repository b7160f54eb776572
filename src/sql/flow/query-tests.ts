import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import type { WritingContext } from '../../runtime/extensions/types.js';
import { QueryError } from '../db/database.js';
import type { QueryOutput } from '../workspace/queries.js';
import { hasArtifact, type SqlContext, type SqlSettings, workspaceOf } from './context.js';

/** The result of running a query ourselves. `hash` identifies the query. */
export type QueryTestResult = { hash: string } & ((QueryOutput & { error?: undefined }) | { error: string });

/** Runs a query to its end. A QueryError becomes part of the result. */
export async function testQuery(context: SqlContext, sql: string): Promise<QueryTestResult> {
  const { queries } = await workspaceOf(context);
  return { hash: sha256(sql), ...(await queries.test(sql).catch(asError)) };
}

/** Turns a QueryError into a value, and rethrows anything else. */
export function asError(error: unknown): { error: string } {
  if (error instanceof QueryError) return { error: error.message };
  throw error;
}

/** Reads a JSON artifact that the extension generated, if it exists. */
export function readGenerated<T>(context: SqlContext, file: string): T | undefined {
  return hasArtifact(context, file) ? (tryParseJson(context.read(file)) as T | undefined) : undefined;
}

/** Writes a generated JSON artifact, or removes it if there is no value. */
export function writeGenerated(context: WritingContext<SqlSettings>, file: string, value?: object): void {
  if (value) context.write(file, `${JSON.stringify(value, null, 2)}\n`);
  else context.remove(file);
}

let last: { key: string; result: QueryTestResult } | undefined;

/** The saved result if it is for this exact query. Otherwise a fresh one, reused for up to a minute of polling. */
export async function resultToShow(
  context: SqlContext,
  sql: string,
  saved?: QueryTestResult,
): Promise<QueryTestResult> {
  if (saved?.hash === sha256(sql)) return saved;
  const key = JSON.stringify([context.root, context.run, sql, Math.floor(Date.now() / 60_000)]);
  if (last?.key !== key) last = { key, result: await testQuery(context, sql) };
  return last.result;
}
