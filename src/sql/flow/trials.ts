import { sha256 } from '../../base/hash.js';
import { parsed } from '../../base/json.js';
import { QueryFault } from '../db/database.js';
import type { Trial } from '../workspace/queries.js';
import { type Context, has, workspaceOf } from './context.js';

/** What came of running a query ourselves. `hash` says which query that was. */
export type Outcome = { hash: string } & ((Trial & { error?: undefined }) | { error: string });

export async function tried(context: Context, sql: string): Promise<Outcome> {
  const { queries } = await workspaceOf(context);
  return { hash: sha256(sql), ...(await queries.trial(sql).catch(asError)) };
}

export function asError(error: unknown): { error: string } {
  if (error instanceof QueryFault) return { error: error.message };
  throw error;
}

/** A generated artifact, if there is one. */
export function saved<T>(context: Context, file: string): T | undefined {
  return has(context, file) ? (parsed(context.read(file)) as T | undefined) : undefined;
}

let last: { key: string; outcome: Outcome } | undefined;

/** For a person who looks: the saved outcome if it is of this very query, and else a new one, which holds while they look again. */
export async function shown(context: Context, sql: string, known: Outcome | undefined): Promise<Outcome> {
  if (known?.hash === sha256(sql)) return known;
  const key = JSON.stringify([context.root, context.run, sql, Math.floor(Date.now() / 60_000)]);
  if (last?.key !== key) last = { key, outcome: await tried(context, sql) };
  return last.outcome;
}
