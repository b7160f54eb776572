import { LIMITS, megabytes } from '../../input/limits.js';
import type { WritingContext } from '../../runtime/extensions/types.js';
import { QueryError } from '../db/database.js';
import { wordsOf } from '../text/words.js';
import { FILES, type SqlSettings, workspaceOf } from './context.js';
import { type QueryTestResult, readGenerated } from './query-tests.js';

const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** If they were requested, writes a view's DDL and a CSV export. The DDL is left for the database's owner to run. */
export async function writeDatamart(context: WritingContext<SqlSettings>): Promise<void> {
  for (const file of [FILES.view, FILES.export]) context.remove(file);
  const [request] = context.decisions('datamart_requested');
  if (!request || context.decisions('datamart_declined').length > 0) return;
  const { queries } = await workspaceOf(context);
  const { text } = await queries.guard(context.read(FILES.final));
  const preview = readGenerated<QueryTestResult>(context, FILES.preview);
  const columns = uniqueNames(preview && preview.error === undefined ? preview.columns : []);
  const name = wordsOf(request.subject).join('_').slice(0, 63) || 'datamart';
  const columnList = columns.length > 0 ? ` (${columns.map(quoteName).join(', ')})` : '';
  context.write(FILES.view, `create view ${quoteName(name)}${columnList} as\n${text}\n;\n`);
  if (!queries.allows('export')) return;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of queries.export(text)) {
    bytes += Buffer.byteLength(chunk);
    if (bytes > LIMITS.artifactBytes) {
      const remedy = `Decline it here, and use "runthrough sql export --run ${context.run}", which has no such limit.`;
      throw new QueryError(`The export is over ${megabytes(LIMITS.artifactBytes)}. ${remedy}`);
    }
    chunks.push(Buffer.from(chunk));
  }
  context.write(FILES.export, Buffer.concat(chunks));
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
