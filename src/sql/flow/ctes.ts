import { QueryError } from '../db/database.js';
import type { GuardedQuery } from '../postgres/check-query.js';
import { parseSelect } from '../syntax/parse.js';
import { type Linking, objectSchema } from '../verify/linking.js';
import { FILES, hasArtifact, readValidated, type SqlContext, workspaceOf } from './context.js';
import { linkingIfAny, promotedTables } from './linking.js';
import { asError, type QueryTestResult, readGenerated, testQuery } from './query-tests.js';

type CtePlan = { ctes: { name: string; purpose?: string }[] };

const CTE_NAME = { type: 'string', pattern: '^[a-z_][a-z0-9_]{0,62}$' };
const PLAN_SCHEMA = objectSchema(['ctes'], {
  ctes: { type: 'array', maxItems: 50, items: objectSchema(['name'], { name: CTE_NAME, purpose: { type: 'string' } }) },
});

/** A CTE of the plan. `clause` is the WITH that defines it and those before it. */
type PlannedCte = { name: string; file: string } & ({ clause: string; error?: undefined } | { error: string });

/** The content of `cte_tests.json`. */
export type CteTests = { ctes: (QueryTestResult & { name: string })[] };

/** The artifact that holds a CTE's SQL. */
export const cteFile = (name: string): string => `${FILES.ctes}${name}.sql`;

/** A query for all rows of a planned CTE. */
export const queryOf = ({ name, clause }: { name: string; clause: string }): string =>
  `${clause}\nselect * from "${name}"`;

/** The planned CTEs in order, and any problems with the plan itself. */
export async function ctesOf(context: SqlContext): Promise<{ ctes: PlannedCte[]; faults: string[] }> {
  const { value, errors } = hasArtifact(context, FILES.plan)
    ? readValidated<CtePlan>(context, FILES.plan, PLAN_SCHEMA)
    : { value: { ctes: [] } };
  if (!value) return { ctes: [], faults: errors ?? [] };
  const ctes: PlannedCte[] = [];
  const parts: string[] = [];
  for (const { name } of value.ctes) {
    const file = cteFile(name);
    // Each must parse as one SELECT by itself, so that it cannot close the parenthesis around it.
    const statement = hasArtifact(context, file)
      ? await parseSelect(context.read(file)).catch(asError)
      : { error: 'It is missing.' };
    if ('error' in statement) ctes.push({ name, file, ...statement });
    else {
      parts.push(`"${name}" as (\n${statement.text}\n)`);
      ctes.push({ name, file, clause: `with ${parts.join(',\n')}` });
    }
  }
  const unplanned = context.files(FILES.ctes).filter((path) => !ctes.some(({ file }) => file === path));
  return { ctes, faults: unplanned.map((path) => `${path} is not in ${FILES.plan}. List it there, or remove it.`) };
}

/** Runs each planned CTE. */
export async function testCtes(context: SqlContext): Promise<CteTests> {
  const tests: CteTests = { ctes: [] };
  for (const cte of (await ctesOf(context)).ctes) {
    const result = cte.error === undefined ? await testCte(context, cte) : { hash: '', error: cte.error };
    tests.ctes.push({ name: cte.name, ...result });
  }
  return tests;
}

async function testCte(context: SqlContext, cte: { name: string; clause: string }): Promise<QueryTestResult> {
  try {
    (await workspaceOf(context)).queries.require('cte_test', ' Use no CTE, or have a reviewer skip this phase.');
    const [problem] = await unpromotedTables(context, queryOf(cte), linkingIfAny(context));
    if (problem) throw new QueryError(problem);
    const result = await testQuery(context, queryOf(cte));
    // The line number counts from the start of the whole WITH, so it would mislead.
    return result.error === undefined ? result : { ...result, error: result.error.replace(/ \(line \d+\)$/, '') };
  } catch (error) {
    return { hash: '', ...asError(error) };
  }
}

/** A message for each table that a query reads and that is not promoted. Throws QueryError if the guard refuses it. */
export async function unpromotedTables(context: SqlContext, sql: string, linking?: Linking): Promise<string[]> {
  const { queries, sources } = await workspaceOf(context);
  const promoted = promotedTables(context, await sources.catalog(), linking);
  const unpromoted = (await queries.guard(sql)).tables.filter((table) => !promoted.includes(table));
  return unpromoted.map(
    ({ id }) => `It reads ${id}, which is not promoted. Do without it, or ask a reviewer to reopen the linking.`,
  );
}

/** The planned CTEs as the query guard parses them. Throws QueryError. */
export async function guardedCtes(context: SqlContext): Promise<GuardedQuery['ctes']> {
  const last = (await ctesOf(context)).ctes.at(-1);
  return last && last.error === undefined ? (await (await workspaceOf(context)).queries.guard(queryOf(last))).ctes : [];
}

/** A CTE must be confirmed again if one that it reads was confirmed later, since its rows may have changed. */
async function staleConfirmations(context: SqlContext): Promise<string[]> {
  const confirmedAt = (name: string): number =>
    context.decisions('cte_approved').findLast(({ artifact }) => artifact === cteFile(name))?.seq ?? Number.NaN;
  return (await guardedCtes(context)).flatMap(({ name, reads }) => {
    const later = reads.find((other) => confirmedAt(other) > confirmedAt(name));
    return later ? `${cteFile(name)} reads ${later}, which was confirmed after it. Have it confirmed again.` : [];
  });
}

/** Why the CTEs fail the gate. It reads the test results, which are generated just before the gate runs. */
export async function cteProblems(context: SqlContext): Promise<string[]> {
  const { ctes, faults } = await ctesOf(context);
  const tests = readGenerated<CteTests>(context, FILES.tests)?.ctes ?? [];
  const failures = ctes.flatMap(({ name, file }) => {
    const test = tests.find((one) => one.name === name) ?? { error: 'It has not run.' };
    return test.error === undefined ? [] : `${file}: ${test.error}`;
  });
  return [...faults, ...(failures.length > 0 ? failures : await staleConfirmations(context))];
}
