import { createWriteStream, renameSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { RunthroughError } from '../../../base/errors.js';
import { entryAt, isFolder, removeFile } from '../../../base/fs/files.js';
import { plural } from '../../../base/text/plural.js';
import { toCsv } from '../../../sql/db/csv.js';
import type { ResultSet } from '../../../sql/db/database.js';
import { RowSummary } from '../../../sql/db/row-summary.js';
import { describeTime } from '../../../sql/flow/describe.js';
import { savedPreview } from '../../../sql/flow/preview.js';
import type { Invocation } from '../../invocation.js';
import { success, warning } from '../../output.js';
import { abortOnSignal } from '../../shared/supervision.js';
import { withChosenQuery } from './chosen-query.js';

const OTHER_FORMATS = /^\.(xls[mb]?|ods|numbers|json|jsonl|parquet|tsv|pdf)$/;

/** Writes all of a query's rows, as CSV or as a workbook. */
export async function exportRows({ args: [text], options, out }: Invocation<'sql export'>): Promise<void> {
  const file = options.out;
  if (file === undefined && out.json)
    throw new RunthroughError('usage', 'With --json, the rows need a file. Give --out.');
  if (file !== undefined) requireNewFile(file);
  await withChosenQuery(text, options, async ({ queries }, sql, run) => {
    const confirmed = run && !options.set ? savedPreview(run) : undefined;
    const summary = new RowSummary();
    const batches = confirmed ? summary.watching(queries.export(sql)) : queries.export(sql);
    if (file === undefined) for await (const piece of toCsv(batches)) await out.stream(piece);
    else {
      const rows = await writeWhole(file, batches);
      out.data({ file, rows });
      out.print([success(`Wrote ${plural(rows, 'row')} to ${file}.`)]);
    }
    if (confirmed && confirmed.digest !== summary.digest)
      out.warn([
        warning(
          `These are not the rows that were confirmed. The data has changed since ${describeTime(confirmed.ran ?? '')}.`,
        ),
      ]);
  });
}

function requireNewFile(file: string): void {
  if (OTHER_FORMATS.test(extname(file).toLowerCase()))
    throw new RunthroughError(
      'usage',
      `${file} would not be in the format that its name says. End it in .csv or .xlsx.`,
    );
  if (entryAt(file))
    throw new RunthroughError('usage', `${file} exists already, so nothing was written. Name another file.`);
  if (!isFolder(dirname(file)))
    throw new RunthroughError('usage', `There is no folder ${dirname(file)}. Make it first.`);
}

/** The rows go to a temporary file, so that a failed export cannot be mistaken for a complete one. */
async function writeWhole(file: string, batches: AsyncIterable<ResultSet>): Promise<number> {
  const partial = `${file}.${process.pid}.part`;
  const signal = abortOnSignal();
  signal.addEventListener('abort', () => {
    removeFile(partial);
    process.exit(signal.reason);
  });
  let rows = 0;
  async function* csv(): AsyncGenerator<string> {
    rows = yield* toCsv(batches);
  }
  async function* workbook(): AsyncGenerator<Buffer> {
    const written = await (await import('../../../sql/db/xlsx.js')).toWorkbook(batches);
    rows = written.rows;
    yield written.bytes;
  }
  try {
    await pipeline(extname(file).toLowerCase() === '.xlsx' ? workbook() : csv(), createWriteStream(partial));
    renameSync(partial, file);
  } finally {
    removeFile(partial);
  }
  return rows;
}
