import { readFileSync } from 'node:fs';
import type { PGlite } from '@electric-sql/pglite';
import { messageOf } from '../../base/errors.js';
import { field } from '../../base/json.js';
import { decodeExactly, withNewlines } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';

/** The parts of a dump that only `psql` understands: the rows after a COPY, and two backslash commands. */
const FOR_PSQL = /^(COPY .* FROM) stdin(.*);\n([\s\S]*?)^\\\.$|^\\(?:un)?restrict \w+$/gim;

/** Runs a file of SQL, which may be a plain dump. Throws InvalidInput. */
export async function loadDump(db: PGlite, file: string): Promise<void> {
  const decoded = decodeExactly(readFileSync(file));
  if (decoded === undefined)
    throw new InvalidInput([{ file, message: 'this is not UTF-8 text.', remedy: 'Dump it as plain SQL, in UTF-8.' }]);
  const text = withNewlines(decoded);
  const locateErrors = (from: number, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => {
      const position = Number(field(error, 'position'));
      const line = position ? text.slice(0, from + position).split('\n').length : undefined;
      const remedy = "It must be PostgreSQL's SQL. Make a dump with pg_dump --no-owner --no-privileges.";
      throw new InvalidInput([{ file, line, message: `this cannot be loaded: ${messageOf(error)}.`, remedy }]);
    });
  let offset = 0;
  for (const { 0: match, 1: copy, 2: options, 3: rows = '', index } of text.matchAll(FOR_PSQL)) {
    await locateErrors(offset, db.exec(text.slice(offset, index)));
    if (copy) await locateErrors(index, db.query(`${copy} '/dev/blob'${options}`, [], { blob: new Blob([rows]) }));
    offset = index + match.length;
  }
  await locateErrors(offset, db.exec(text.slice(offset)));
  // A dump clears the search path. Resetting also makes this session behave like one restored from a snapshot.
  await db.exec('commit; reset role; reset all');
}
