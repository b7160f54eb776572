import { FILES, type SqlContext, workspaceOf } from './context.js';
import { cteFile, guardedCtes, unpromotedTables } from './ctes.js';
import { type FinalPreview, isAccepted } from './preview.js';
import { asError, readGenerated } from './query-tests.js';

const withFileName = (problems: string[]): string[] => problems.map((problem) => `${FILES.final}: ${problem}`);

/** Why the final query does not run, or not as it was confirmed. It reads the preview, which the gate has just updated. */
export function runProblems(context: SqlContext): string[] {
  const preview = readGenerated<FinalPreview>(context, FILES.preview) ?? { hash: '', error: 'It has not run.' };
  if (preview.error !== undefined) return withFileName([preview.error]);
  return withFileName(
    preview.needsConfirming ? ['Its rows are not those that the reviewer confirmed. Have it confirmed again.'] : [],
  );
}

/** The findings that the reviewer has not accepted, with how to ask for that. */
export function openFindings(context: SqlContext): string[] {
  const preview = readGenerated<FinalPreview>(context, FILES.preview);
  if (!preview || preview.error !== undefined) return withFileName(['It cannot be verified until it runs.']);
  const open = preview.findings.filter((one) => !isAccepted(context, one));
  const remedy =
    'Fix each. If one is intended, ask for the decision finding_accepted, with its first sentence as the subject.';
  return open.length > 0 ? [...withFileName(open.map(({ message }) => message)), remedy] : [];
}

/** A message for each table that the final query reads and that is not promoted. */
export async function tableProblems(context: SqlContext): Promise<string[]> {
  const sql = context.read(FILES.final);
  return withFileName(await unpromotedTables(context, sql).catch((error) => [asError(error).error]));
}

/** Checks that each CTE in the final query is a confirmed one, apart from spacing, comments and case. */
export async function finalCteProblems(context: SqlContext): Promise<string[]> {
  const confirmed = await guardedCtes(context);
  const query = await (await workspaceOf(context)).queries.guard(context.read(FILES.final)).catch(asError);
  if ('error' in query) return withFileName([query.error]);
  const problems = query.ctes.flatMap(({ name, fingerprint, reads }) => {
    const match = confirmed.find((cte) => cte.name === name);
    if (!match) return `The CTE ${name} was not confirmed. Do without it, or ask a reviewer to reopen the CTEs.`;
    if (match.fingerprint !== fingerprint)
      return `The CTE ${name} differs from ${cteFile(name)}, which was confirmed. Copy that.`;
    // The same SQL would read a table if the CTE of that name were left out.
    if (match.reads.join() === reads.join()) return [];
    return `The CTE ${name} reads other things than it did when it was confirmed. Copy the CTEs in their order, with those that it reads.`;
  });
  return withFileName(problems);
}
