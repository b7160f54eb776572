import { QueryError } from '../db/database.js';
import type { GuardedQuery } from '../postgres/check-query.js';
import { parseSelect } from '../postgres/parse.js';
import { readValidated, FILES, hasArtifact, type SqlContext, workspaceOf } from './context.js';
import { promotedTables } from './linking.js';
import { asError, type QueryTestResult, readGenerated, testQuery } from './query-tests.js';

export interface CtePlan {
  ctes: { name: string; purpose?: string }[];
}

export const PLAN_SCHEMA = {
  type: 'object',
  additionalProperties: false,
  required: ['ctes'],
  properties: {
    ctes: {
      type: 'array',
      maxItems: 50,
      items: {
        type: 'object',
        additionalProperties: false,
        required: ['name'],
        properties: { name: { type: 'string', pattern: '^[a-z_][a-z0-9_]{0,62}$' }, purpose: { type: 'string' } },
      },
    },
  },
};

/** A CTE of the plan. `clause` is the WITH that defines it and those before it. */
export type PlannedCte = { name: string; file: string } & ({ clause: string; error?: undefined } | { error: string });

export type CteTests = { ctes: (QueryTestResult & { name: string })[] };

export const queryOf = ({ name, clause }: { name: string; clause: string }): string =>
  `${clause}\nselect * from "${name}"`;

/** The planned CTEs in their order, and what is wrong with the plan itself. */
export async function ctesOf(context: SqlContext): Promise<{ ctes: PlannedCte[]; faults: string[] }> {
  const { value, faults } = hasArtifact(context, FILES.plan)
    ? readValidated<CtePlan>(context, FILES.plan, PLAN_SCHEMA)
    : { value: { ctes: [] } };
  if (!value) return { ctes: [], faults: faults ?? [] };
  const ctes: PlannedCte[] = [];
  const parts: string[] = [];
  for (const { name } of value.ctes) {
    const file = `${FILES.ctes}${name}.sql`;
    // Each must be one SELECT by itself, so that none can close the bracket around it.
    const statement = hasArtifact(context, file)
      ? await parseSelect(context.read(file)).catch(asError)
      : { error: 'It is missing.' };
    if ('error' in statement) ctes.push({ name, file, ...statement });
    else {
      parts.push(`"${name}" as (\n${statement.text}\n)`);
      ctes.push({ name, file, clause: `with ${parts.join(',\n')}` });
    }
  }
  const strays = context.files(FILES.ctes).filter((path) => !ctes.some(({ file }) => file === path));
  return { ctes, faults: strays.map((path) => `${path} is not in ${FILES.plan}. List it there, or remove it.`) };
}

export async function testCtes(context: SqlContext): Promise<CteTests> {
  const tests: CteTests = { ctes: [] };
  for (const cte of (await ctesOf(context)).ctes) {
    const outcome = cte.error === undefined ? await testCte(context, cte) : { hash: '', error: cte.error };
    tests.ctes.push({ name: cte.name, ...outcome });
  }
  return tests;
}

async function testCte(context: SqlContext, cte: { name: string; clause: string }): Promise<QueryTestResult> {
  try {
    (await workspaceOf(context)).queries.require('cte_test', ' Use no CTE, or have a reviewer skip this phase.');
    const [stranger] = await unpromotedTables(context, queryOf(cte));
    if (stranger) throw new QueryError(stranger);
    const outcome = await testQuery(context, queryOf(cte));
    // The line is that of the whole WITH, and not of the file.
    return outcome.error === undefined ? outcome : { ...outcome, error: outcome.error.replace(/ \(line \d+\)$/, '') };
  } catch (error) {
    return { hash: '', ...asError(error) };
  }
}

/** Throws QueryFault if the guard refuses the query. */
export async function unpromotedTables(context: SqlContext, sql: string): Promise<string[]> {
  const { queries, stock } = await workspaceOf(context);
  const promoted = promotedTables(context, await stock.catalog());
  const strangers = (await queries.guard(sql)).tables.filter((table) => !promoted.includes(table));
  return strangers.map(
    ({ id }) => `It reads ${id}, which is not promoted. Do without it, or ask a reviewer to reopen the linking.`,
  );
}

/** The planned CTEs as the guard reads them. Throws QueryFault. */
export async function guardedCtes(context: SqlContext): Promise<GuardedQuery['ctes']> {
  const last = (await ctesOf(context)).ctes.at(-1);
  return last && last.error === undefined ? (await (await workspaceOf(context)).queries.guard(queryOf(last))).ctes : [];
}

/** The rows that a person confirmed are no longer a CTE's once one that it reads has changed. */
async function staleConfirmations(context: SqlContext): Promise<string[]> {
  const fileOf = (name: string): string => `${FILES.ctes}${name}.sql`;
  const confirmedAt = (name: string): number =>
    context.decisions('cte_approved').findLast(({ artifact }) => artifact === fileOf(name))?.seq ?? Number.NaN;
  return (await guardedCtes(context)).flatMap(({ name, reads }) => {
    const later = reads.find((other) => confirmedAt(other) > confirmedAt(name));
    return later ? `${fileOf(name)} reads ${later}, which was confirmed after it. Have it confirmed again.` : [];
  });
}

/** The tests were generated just before. */
export async function cteProblems(context: SqlContext): Promise<string[]> {
  const { ctes, faults } = await ctesOf(context);
  const tests = readGenerated<CteTests>(context, FILES.tests)?.ctes ?? [];
  const failures = ctes.flatMap(({ name, file }) => {
    const test = tests.find((one) => one.name === name) ?? { error: 'It has not run.' };
    return test.error === undefined ? [] : `${file}: ${test.error}`;
  });
  return [...faults, ...(failures.length > 0 ? failures : await staleConfirmations(context))];
}
