import { FILES, type SqlContext, workspaceOf } from './context.js';
import { guardedCtes, unpromotedTables } from './ctes.js';
import { asError, type QueryTestResult, readGenerated } from './query-tests.js';

const withFileName = (faults: string[]): string[] => faults.map((fault) => `${FILES.final}: ${fault}`);

/** The preview was generated just before. */
export function runProblems(context: SqlContext): string[] {
  const { error } = readGenerated<QueryTestResult>(context, FILES.preview) ?? { error: 'It has not run.' };
  return error === undefined ? [] : withFileName([error]);
}

export async function tableProblems(context: SqlContext): Promise<string[]> {
  return withFileName(await unpromotedTables(context, context.read(FILES.final)).catch((error) => [asError(error).error]));
}

/** Each CTE in the final query must be one that was confirmed, but for spacing, comments and case. */
export async function finalCteProblems(context: SqlContext): Promise<string[]> {
  const confirmed = await guardedCtes(context);
  const query = await (await workspaceOf(context)).queries.guard(context.read(FILES.final)).catch(asError);
  if ('error' in query) return withFileName([query.error]);
  const faults = query.ctes.flatMap(({ name, shape, reads }) => {
    const own = confirmed.find((cte) => cte.name === name);
    if (!own) return `The CTE ${name} was not confirmed. Do without it, or ask a reviewer to reopen the CTEs.`;
    if (own.shape !== shape)
      return `The CTE ${name} differs from ${FILES.ctes}${name}.sql, which was confirmed. Copy that.`;
    // The same words read a table where the CTE of that name is left out.
    return own.reads.join() === reads.join()
      ? []
      : `The CTE ${name} reads other things than it did when it was confirmed. Copy the CTEs in their order, with those that it reads.`;
  });
  return withFileName(faults);
}
