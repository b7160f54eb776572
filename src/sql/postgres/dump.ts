import { readFileSync } from 'node:fs';
import type { PGlite } from '@electric-sql/pglite';
import { messageOf } from '../../base/errors.js';
import { field } from '../../base/json.js';
import { decode, withNewlines } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';

/** What `pg_dump` writes for `psql`, and no server takes: rows after a COPY, and two commands of its own. */
const FOR_PSQL = /^(COPY .* FROM) stdin(.*);\n([\s\S]*?)^\\\.$|^\\(?:un)?restrict \w+$/gim;

/** Runs a file of SQL, which may be a plain dump. Throws InvalidInput. */
export async function loadDump(db: PGlite, file: string): Promise<void> {
  const decoded = decode(readFileSync(file));
  if (!decoded || decoded.encoding === 'latin1')
    throw new InvalidInput([{ file, message: 'this is not UTF-8 text.', remedy: 'Dump it as plain SQL, in UTF-8.' }]);
  const text = withNewlines(decoded.text);
  const attempt = (from: number, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => {
      const position = Number(field(error, 'position'));
      const line = position ? text.slice(0, from + position).split('\n').length : undefined;
      const remedy = "It must be PostgreSQL's SQL. Make a dump with pg_dump --no-owner --no-privileges.";
      throw new InvalidInput([{ file, line, message: `this cannot be loaded: ${messageOf(error)}.`, remedy }]);
    });
  let done = 0;
  for (const { 0: whole, 1: copy, 2: options, 3: rows = '', index } of text.matchAll(FOR_PSQL)) {
    await attempt(done, db.exec(text.slice(done, index)));
    if (copy) await attempt(index, db.query(`${copy} '/dev/blob'${options}`, [], { blob: new Blob([rows]) }));
    done = index + whole.length;
  }
  await attempt(done, db.exec(text.slice(done)));
  // A dump empties the search path, and a restored snapshot would have none of the file's settings.
  await db.exec('commit; reset role; reset all');
}
