import type { SelectStmt } from 'libpg-query';
import { messageOf } from '../../base/errors.js';
import { QueryError } from '../db/database.js';

const MAX_CHARACTERS = 100_000;

export interface ParsedSelect {
  /** Without its final semicolon. Comments stay, so that its lines are the file's. */
  text: string;
  tree: SelectStmt;
}

/** Exactly one SELECT, as PostgreSQL's own parser reads it. Throws QueryFault. */
export async function parseSelect(sql: string): Promise<ParsedSelect> {
  if (sql.length > MAX_CHARACTERS)
    throw new QueryError(`The query has over ${MAX_CHARACTERS} characters. Shorten it.`);
  if (sql.includes('\0')) throw new QueryError('The query holds a NUL character. Remove it.');
  // To import it compiles the parser, which a run that has no SQL yet should not wait for.
  const { hasSqlDetails, parse } = await import('libpg-query');
  const { stmts = [] } =
    sql.trim() === ''
      ? {}
      : await parse(sql).catch((error) => {
          const position = hasSqlDetails(error) ? (error.sqlDetails?.cursorPosition ?? 0) + 1 : undefined;
          throw withLineNumber(new QueryError(`The query does not parse: ${messageOf(error)}`, '42601', position), sql);
        });
  const [first] = stmts;
  if (!first?.stmt) throw new QueryError('There is no statement. Write one SELECT.');
  if (stmts.length > 1) throw new QueryError(`There are ${stmts.length} statements. Write one SELECT.`);
  if (!('SelectStmt' in first.stmt))
    throw new QueryError(`Only a SELECT is allowed, and this is ${describeNode(Object.keys(first.stmt).join())}.`);
  // The parser counts bytes.
  const end = first.stmt_len ? (first.stmt_location ?? 0) + first.stmt_len : undefined;
  return { text: Buffer.from(sql).subarray(0, end).toString().trimEnd(), tree: first.stmt.SelectStmt };
}

/** `DeleteStmt` as DELETE. */
export const describeNode = (kind: string): string =>
  kind
    .replace(/Stmt$/, '')
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .toUpperCase();

/** A fault with its line in words. */
export function withLineNumber(fault: QueryError, sql: string): QueryError {
  if (!fault.position || fault.position < 1) return fault;
  const line = [...sql].slice(0, fault.position - 1).filter((letter) => letter === '\n').length + 1;
  return new QueryError(`${fault.message} (line ${line})`, fault.state);
}

/** Equal for two pieces of SQL that differ only in spacing, comments, and the case of their words. */
export function fingerprint(tree: unknown): string {
  return JSON.stringify(tree, (key, value) => (/(^|_)(location|list_start|list_end)$/.test(key) ? undefined : value));
}
