import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import type { WritingContext } from '../../runtime/extensions/types.js';
import { QueryError } from '../db/database.js';
import type { QueryOutput } from '../workspace/queries.js';
import { hasArtifact, type SqlContext, type SqlSettings, workspaceOf } from './context.js';

/** The result of running a query ourselves. `hash` identifies the query, and `ran` is the time. */
export type QueryTestResult = { hash: string; ran?: string } & (
  | (QueryOutput & { error?: undefined })
  | { error: string }
);

/** Runs a query to its end. A QueryError becomes part of the result. */
export async function testQuery(context: SqlContext, sql: string): Promise<QueryTestResult> {
  const { queries } = await workspaceOf(context);
  return { hash: sha256(sql), ran: context.internals.now(), ...(await queries.test(sql).catch(asError)) };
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

let last: { key: string; result: unknown } | undefined;

/** Does work for a view, and reuses its result for up to a minute of polling. `inputs` is all that it depends on. */
export async function forViewing<T>(context: SqlContext, inputs: unknown, work: () => Promise<T>): Promise<T> {
  const key = JSON.stringify([context.root, context.run, inputs, Math.floor(Date.now() / 60_000)]);
  if (last?.key !== key) last = { key, result: await work() };
  return last.result as T;
}
