import { LIMITS, megabytes } from '../../input/limits.js';
import type { Passage } from '../../runtime/extensions/passage.js';
import type { WritingContext } from '../../runtime/extensions/types.js';
import { BLOBS } from '../../store/layout.js';
import { toCsv } from '../db/csv.js';
import { QueryError, quoteName, type ResultSet } from '../db/database.js';
import { RowSummary } from '../db/row-summary.js';
import { wordsOf } from '../text/words.js';
import { FILES, hasArtifact, type SqlContext, type SqlSettings, workspaceOf } from './context.js';
import { testPassage } from './describe.js';
import { savedPreview } from './preview.js';
import { type QueryTestResult, readGenerated } from './query-tests.js';

/** The start of an export, and whether its rows are the confirmed ones. */
type ExportPreview = QueryTestResult & { differs: boolean };

/** If they were requested, writes a view's DDL and a CSV export. The DDL is left for the database's owner to run. */
export async function writeDatamart(context: WritingContext<SqlSettings>): Promise<void> {
  for (const file of [FILES.view, FILES.export]) context.remove(file);
  const [request] = context.decisions('datamart_requested');
  if (!request || context.decisions('datamart_declined').length > 0) return;
  const { queries, config } = await workspaceOf(context);
  const { text } = await queries.guard(context.read(FILES.final));
  const preview = readGenerated<QueryTestResult>(context, FILES.preview);
  const columns = uniqueNames(preview && preview.error === undefined ? preview.columns : []);
  const name = wordsOf(request.subject).join('_').slice(0, 63) || 'datamart';
  const columnList = columns.length > 0 ? ` (${columns.map(quoteName).join(', ')})` : '';
  context.write(FILES.view, `create view ${quoteName(name)}${columnList} as\n${text}\n;\n`);
  if (!queries.allows('export')) return;
  const chunks: Buffer[] = [];
  let bytes = 0;
  const summary = new RowSummary();
  let first: ResultSet | undefined;
  const batches = summary.watching(queries.export(text), (batch) => {
    first ??= batch;
  });
  for await (const chunk of toCsv(batches)) {
    bytes += Buffer.byteLength(chunk);
    if (bytes > LIMITS.artifactBytes) {
      const remedy = `Decline it here, and use "runthrough sql export --run ${context.run}", which has no such limit.`;
      throw new QueryError(`The export is over ${megabytes(LIMITS.artifactBytes)}. ${remedy}`);
    }
    chunks.push(Buffer.from(chunk));
  }
  context.write(FILES.export, Buffer.concat(chunks));
  const seen = savedPreview(context);
  await context.internals.storeJson(BLOBS.sql('export'), {
    ...{ hash: '', ran: context.internals.now(), count: summary.count, columns: first?.columns ?? [] },
    rows: first?.rows.slice(0, queries.allows('preview') ? config.execution.max_preview_rows : 0) ?? [],
    differs: seen !== undefined && seen.digest !== summary.digest,
  } satisfies ExportPreview);
}

/** The start of the export, if there is one and its rows are not those that the reviewer confirmed. */
export async function changedExport(context: SqlContext): Promise<QueryTestResult | undefined> {
  const stored = hasArtifact(context, FILES.export)
    ? await context.internals.loadJson<ExportPreview>(BLOBS.sql('export'))
    : undefined;
  return stored?.differs ? stored : undefined;
}

/** What the reviewer is shown of an export that differs from the confirmed preview. */
export async function exportViews(context: SqlContext): Promise<Passage[]> {
  const changed = await changedExport(context);
  return changed ? [testPassage('The export, whose rows have changed since you confirmed the query', changed)] : [];
}

/** A query may have two columns of the same name, but a view may not. */
function uniqueNames(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let candidate = name;
    for (let count = 2; taken.has(candidate); count++) candidate = `${name}_${count}`;
    taken.add(candidate);
    return candidate;
  });
}
