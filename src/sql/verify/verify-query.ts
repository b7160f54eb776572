import { RunthroughError } from '../../base/errors.js';
import { validatorFor } from '../../input/json-schema.js';
import { QueryError } from '../db/database.js';
import type { Workspace } from '../workspace/workspace.js';
import { resolveLinking } from './agreed.js';
import { finding } from './finding.js';
import { Inspection } from './inspection.js';
import { LINKING_SCHEMA, type Linking } from './linking.js';
import { findingsOf, type Verification } from './verify.js';

/** Runs a query to its end, and prepares to look into it. Throws QueryError if it is refused or fails. */
export async function inspect({ queries, sources }: Workspace, sql: string): Promise<Inspection> {
  const query = await queries.guard(sql);
  const result = await queries.summarize(query);
  return new Inspection(query.tree, await sources.catalog(), queries.probes(), result);
}

/** Checks a query against a linking, from its syntax tree and by running it. Throws if the linking is invalid. */
export async function verifyQuery(workspace: Workspace, linking: Linking, sql: string): Promise<Verification> {
  const errors = validatorFor(LINKING_SCHEMA)(linking);
  if (errors.length > 0) throw new RunthroughError('usage', `The linking is invalid: ${errors.join('; ')}`);
  const agreed = resolveLinking(linking, await workspace.sources.catalog());
  try {
    const findings = await findingsOf(await inspect(workspace, sql), agreed);
    return { ok: findings.length === 0, findings };
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    return { ok: false, findings: [finding('does_not_run', 'The query does not run.', error.message)] };
  }
}
