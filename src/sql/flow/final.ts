import { FILES, type SqlContext, workspaceOf } from './context.js';
import { guardedCtes, unpromoted } from './ctes.js';
import { asError, type QueryTestResult, saved } from './trials.js';

const named = (faults: string[]): string[] => faults.map((fault) => `${FILES.final}: ${fault}`);

/** The preview was generated just before. */
export function runFaults(context: SqlContext): string[] {
  const { error } = saved<QueryTestResult>(context, FILES.preview) ?? { error: 'It has not run.' };
  return error === undefined ? [] : named([error]);
}

export async function tableFaults(context: SqlContext): Promise<string[]> {
  return named(await unpromoted(context, context.read(FILES.final)).catch((error) => [asError(error).error]));
}

/** Each CTE in the final query must be one that was confirmed, but for spacing, comments and case. */
export async function ownCteFaults(context: SqlContext): Promise<string[]> {
  const confirmed = await guardedCtes(context);
  const query = await (await workspaceOf(context)).queries.guard(context.read(FILES.final)).catch(asError);
  if ('error' in query) return named([query.error]);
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
  return named(faults);
}
