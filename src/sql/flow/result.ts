import { fenced } from '../../base/text/markdown.js';
import type { Passage } from '../../runtime/extensions/passage.js';
import { toCsv } from '../db/csv.js';
import type { ResultSet } from '../db/database.js';
import { FILES, hasArtifact, type SqlContext, workspaceOf } from './context.js';
import { confirmedQuery, questionOf } from './follow-up.js';
import { previewPassages, savedPreview } from './preview.js';

const [CSV, WORKBOOK] = ['rows.csv', 'rows.xlsx'];

/** The answer to a finished question: its rows as they were confirmed, and its SQL. This runs no query. */
export async function result(context: SqlContext): Promise<Passage[]> {
  if (!hasArtifact(context, FILES.final)) return [];
  const preview = savedPreview(context);
  const when = confirmedRows(context) ? '' : ', run again now';
  const downloads = [
    { label: `CSV${when}`, name: CSV },
    { label: `Excel${when}`, name: WORKBOOK },
  ];
  const mayExport = (await workspaceOf(context)).queries.allows('export');
  const rows = (preview ? previewPassages(context, preview, 'The rows') : []).map((passage) =>
    passage.table && mayExport ? { ...passage, downloads } : passage,
  );
  return [
    ...rows,
    { title: 'The SQL', body: fenced(context.read(FILES.final), 'sql') },
    { title: 'The question, as it was answered', body: questionOf(context) },
  ];
}

/** The confirmed rows, if the preview holds them all. */
function confirmedRows(context: SqlContext): ResultSet | undefined {
  const preview = savedPreview(context);
  return preview && preview.rows.length === preview.count ? preview : undefined;
}

/** All of the final query's rows as a file. They are the confirmed ones if those were kept, and otherwise today's. */
export async function download(context: SqlContext, name: string): Promise<AsyncIterable<string | Buffer> | undefined> {
  if (name !== CSV && name !== WORKBOOK) return undefined;
  const [{ queries }, sql, kept] = [await workspaceOf(context), confirmedQuery(context), confirmedRows(context)];
  queries.require('export');
  async function* batches(): AsyncGenerator<ResultSet> {
    yield* kept ? [kept] : queries.export(sql);
  }
  async function* workbook(): AsyncGenerator<Buffer> {
    yield (await (await import('../db/xlsx.js')).toWorkbook(batches())).bytes;
  }
  return name === CSV ? toCsv(batches()) : workbook();
}
