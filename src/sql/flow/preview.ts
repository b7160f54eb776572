import { sha256 } from '../../base/hash.js';
import { listPassage, type Passage } from '../../runtime/extensions/passage.js';
import type { WritingContext } from '../../runtime/extensions/types.js';
import { chartOf } from '../db/chart.js';
import { resolveLinking } from '../verify/agreed.js';
import type { SqlFinding } from '../verify/finding.js';
import { notesOn } from '../verify/notes.js';
import { findingsOf } from '../verify/verify.js';
import { inspect } from '../verify/verify-query.js';
import type { ResultSummary } from '../workspace/queries.js';
import { FILES, hasArtifact, type SqlContext, type SqlSettings, workspaceOf } from './context.js';
import { ctesOf } from './ctes.js';
import { testPassage } from './describe.js';
import { linkingIfAny } from './linking.js';
import { asError, forViewing, readGenerated, writeGenerated } from './query-tests.js';

interface VerifiedResult extends ResultSummary {
  error?: undefined;
  findings: SqlFinding[];
  notes: string[];
  /** The confirmation that was given for other rows than these. */
  differsFrom?: number;
  /** Whether that is still the latest confirmation. */
  needsConfirming?: boolean;
}

/** The content of `preview.json`. One that release 0.1.0 wrote has only `hash` and the rows. */
export type FinalPreview = { hash: string; ran?: string } & (VerifiedResult | { error: string });

/** The confirmation of the final query as it is now, if there is one. */
export const confirmationOf = (context: SqlContext): number | undefined =>
  context.decisions('sql_approved').findLast(({ artifact }) => artifact === FILES.final)?.seq;

/**
 * Runs the final query and writes `preview.json`, unless a person has confirmed the same rows: then what they saw stays.
 * If the rows have changed they must confirm again. That second answer is final, or live data could never be confirmed.
 */
export async function updatePreview(context: WritingContext<SqlSettings>, isAsking = false): Promise<FinalPreview> {
  const confirmation = confirmationOf(context);
  const seen = savedPreview(context);
  const next = async (): Promise<FinalPreview> => {
    if (!isAsking && seen?.differsFrom !== undefined && (confirmation ?? 0) > seen.differsFrom)
      return { ...seen, needsConfirming: false };
    const mayKeep = confirmation !== undefined && seen?.differsFrom === undefined;
    const fresh = await runFinal(context, mayKeep && !isAsking ? seen : undefined);
    if (fresh.error !== undefined || (mayKeep && fresh.digest === seen?.digest)) return fresh;
    return { ...fresh, differsFrom: confirmation ?? seen?.differsFrom, needsConfirming: confirmation !== undefined };
  };
  const preview = await next();
  writeGenerated(context, FILES.preview, preview);
  return preview;
}

/** The saved preview, if it is of the final query as it is now and that ran. */
export function savedPreview(context: SqlContext): (FinalPreview & VerifiedResult) | undefined {
  const saved = readGenerated<FinalPreview>(context, FILES.preview);
  const isCurrent = hasArtifact(context, FILES.final) && saved?.hash === sha256(context.read(FILES.final));
  return isCurrent && saved.error === undefined && saved.digest ? saved : undefined;
}

/** Runs and verifies the final query. If it has the rows of `known`, that is returned. */
async function runFinal(context: SqlContext, known?: FinalPreview & VerifiedResult): Promise<FinalPreview> {
  if (!hasArtifact(context, FILES.final)) return { hash: '', error: 'It is missing.' };
  const sql = context.read(FILES.final);
  const header = { hash: sha256(sql), ran: context.internals.now() };
  const inspection = await inspect(await workspaceOf(context), sql).catch(asError);
  if ('error' in inspection) return { ...header, ...inspection };
  if (inspection.result.digest === known?.digest) return known;
  const linking = linkingIfAny(context);
  const agreed = linking && resolveLinking(linking, inspection.catalog);
  const confirmed = (await ctesOf(context)).ctes.map(({ name }) => name);
  const findings = agreed ? await findingsOf(inspection, agreed, confirmed) : [];
  return { ...header, ...inspection.result, findings, notes: await notesOn(inspection, agreed) };
}

/** Whether the reviewer has accepted this very finding. */
export const isAccepted = (context: SqlContext, { subject }: SqlFinding): boolean =>
  context.decisions('finding_accepted').some((decision) => decision.subject === subject);

/** The notes on a result, and its totals. */
export function resultNotes({ notes, totals }: Pick<VerifiedResult, 'notes' | 'totals'>): string[] {
  const listed = totals.map(([column, total]) => `${column} ${total}`).join(', ');
  return listed === '' ? notes : [...notes, `Totals over all rows: ${listed}.`];
}

/** The final query's findings, rows and notes, for the reviewer. */
export function previewPassages(
  context: SqlContext,
  preview: FinalPreview,
  title = 'Preview, from our own run of it',
): Passage[] {
  const rows = testPassage(title, preview);
  if (preview.error !== undefined) return [rows];
  const { findings, differsFrom } = preview;
  const listed = findings.map((one) => `${one.message}${isAccepted(context, one) ? ' (Accepted.)' : ''}`);
  if (!findings.every((one) => isAccepted(context, one)))
    listed.push(
      'Confirming the query does not accept these. Answer no, and the agent must fix them or ask you about each.',
    );
  const isAsking = differsFrom !== undefined && context.internals.run.state.status !== 'complete';
  const changed =
    'These rows are not those that were confirmed before. If you confirm them, they are kept even if the data changes again.';
  return [
    { title: 'The rows have changed', body: isAsking ? changed : '', tone: 'warning' as const },
    listPassage('How it differs from the linking', listed, 'warning'),
    rows.table && preview.rows.length === preview.count
      ? { ...rows, table: { ...rows.table, chart: chartOf(preview) } }
      : rows,
    listPassage('Notes on the result', resultNotes(preview)),
  ].filter(({ body }) => body !== '');
}

/** The preview for a view, which may write nothing. */
export async function previewToShow(context: SqlContext): Promise<FinalPreview> {
  return savedPreview(context) ?? forViewing(context, context.read(FILES.final), () => runFinal(context));
}
