import type { SelectStmt } from 'libpg-query';
import { messageOf } from '../../base/errors.js';
import { QueryError } from '../db/database.js';

const MAX_CHARACTERS = 100_000;

/** A SELECT statement with its syntax tree. */
export interface ParsedSelect {
  /** The SQL without its final semicolon. Comments stay, so that line numbers match the file. */
  text: string;
  tree: SelectStmt;
}

/** Parses exactly one SELECT with PostgreSQL's own parser. Throws QueryError for anything else. */
export async function parseSelect(sql: string): Promise<ParsedSelect> {
  if (sql.length > MAX_CHARACTERS) throw new QueryError(`The query has over ${MAX_CHARACTERS} characters. Shorten it.`);
  if (sql.includes('\0')) throw new QueryError('The query holds a NUL character. Remove it.');
  // Importing this compiles the parser, so it is put off until there is SQL to parse.
  const { hasSqlDetails, parse } = await import('libpg-query');
  const syntaxError = (error: unknown): never => {
    const position = hasSqlDetails(error) ? (error.sqlDetails?.cursorPosition ?? 0) + 1 : undefined;
    throw withLineNumber(new QueryError(`The query does not parse: ${messageOf(error)}`, '42601', position), sql);
  };
  const { stmts = [] } = sql.trim() === '' ? {} : await parse(sql).catch(syntaxError);
  const [first] = stmts;
  if (!first?.stmt) throw new QueryError('There is no statement. Write one SELECT.');
  if (stmts.length > 1) throw new QueryError(`There are ${stmts.length} statements. Write one SELECT.`);
  if (!('SelectStmt' in first.stmt))
    throw new QueryError(`Only a SELECT is allowed, and this is ${describeNode(Object.keys(first.stmt).join())}.`);
  // The parser counts bytes.
  const end = first.stmt_len ? (first.stmt_location ?? 0) + first.stmt_len : undefined;
  return { text: Buffer.from(sql).subarray(0, end).toString().trimEnd(), tree: first.stmt.SelectStmt };
}

/** Names a kind of node for a message: `DeleteStmt` becomes DELETE. */
export const describeNode = (kind: string): string =>
  kind
    .replace(/Stmt$/, '')
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .toUpperCase();

/** Replaces an error's position with a line number in its message. */
export function withLineNumber(error: QueryError, sql: string): QueryError {
  if (!error.position || error.position < 1) return error;
  const line = [...sql].slice(0, error.position - 1).filter((letter) => letter === '\n').length + 1;
  return new QueryError(`${error.message} (line ${line})`, error.state);
}

/** A string that is equal for two trees whose SQL differs only in spacing, comments and letter case. */
export function fingerprint(tree: unknown): string {
  return JSON.stringify(tree, (key, value) => {
    if (/(^|_)(location|list_start|list_end)$/.test(key)) return undefined;
    const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
    return isObject ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  });
}
