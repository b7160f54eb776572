import { RunthroughError } from '../../base/errors.js';
import { textAt } from '../../base/json.js';
import {
  BATCH_BYTES,
  type Cell,
  type Database,
  GRACE_MS,
  type QueryLimits,
  type ResultSet,
  tooLargeError,
  toQueryError,
} from '../db/database.js';
import { type HttpEndpoint, type HttpPostRequest, notJsonError, post } from '../db/http.js';

const SERVICE = 'PostgREST';
/** The same limit as in `sql/rest.sql`. */
const MAX_TIMEOUT_MS = 3_600_000;

/** The PostgREST request that calls one of the functions in `sql/`. */
export function rpcRequest(name: string, body: object, wantedMs: number): HttpPostRequest {
  const timeoutMs = Math.min(wantedMs, MAX_TIMEOUT_MS);
  const toError = (status: number, answer: unknown): Error | undefined => {
    const [code = '', message = '', hint] = ['code', 'message', 'hint'].map((key) => textAt(answer, key));
    if (code === 'PGRST202' || code === 'PGRST106') {
      const remedy = 'Install it with "runthrough sql db setup", and add runthrough_api to db-schemas.';
      return new RunthroughError('service', `${SERVICE} has no function ${name}. ${remedy}`);
    }
    // 42501 is the code both for a forbidden function, which is the key's problem, and for a forbidden table.
    const isAboutTable = code === '42501' && !message.includes(name) && !message.includes('runthrough_api');
    if ((status === 401 || status === 403) && !isAboutTable) {
      const kind = name === 'upsert_vector_records' || name === 'existing_vector_hashes' ? 'denied' : 'service';
      const remedy = 'Check api_key in the workspace.';
      return new RunthroughError(kind, `${SERVICE} does not let this key call ${name}. ${remedy}`);
    }
    return /^(?!08|57P)[0-9A-Z]{5}$/.test(code) ? toQueryError({ code, message, hint }, timeoutMs) : undefined;
  };
  const headers = { 'content-profile': 'runthrough_api', 'x-statement-timeout': String(timeoutMs) };
  return { service: SERVICE, path: `rpc/${name}`, body, headers, timeoutMs: timeoutMs + GRACE_MS, toError };
}

/** A warehouse behind PostgREST. `run_query` returns strings: the column names as JSON, then each row as a record. */
export class RestDatabase implements Database {
  constructor(private readonly endpoint: HttpEndpoint) {}

  async *read(query: string, { rows: max_rows, timeoutMs }: QueryLimits): AsyncGenerator<ResultSet> {
    let columns: string[] | undefined;
    const response = post(this.endpoint, rpcRequest('run_query', { query, max_rows }, timeoutMs));
    for await (const texts of streamStrings(response)) {
      columns ??= JSON.parse(texts.shift() ?? '[]') as string[];
      const { length } = columns;
      yield { columns, rows: texts.map((record) => parseRecord(record).slice(0, length)) };
    }
    if (!columns) throw notJsonError(SERVICE);
  }

  async close(): Promise<void> {}
}

/** Parses a JSON array of strings as it arrives. */
async function* streamStrings(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let [buffer, opening] = ['', /\s*\[\s*"/y];
  for await (const chunk of chunks) {
    buffer += chunk;
    if (buffer.length > BATCH_BYTES) throw tooLargeError();
    if (!chunk.includes('"')) continue;
    const texts: string[] = [];
    let done = 0;
    for (opening.lastIndex = 0; opening.test(buffer); opening.lastIndex = done) {
      let end = opening.lastIndex;
      while (end < buffer.length && buffer[end] !== '"') end += buffer[end] === '\\' ? 2 : 1;
      if (end >= buffer.length) break;
      texts.push(JSON.parse(buffer.slice(opening.lastIndex - 1, end + 1)));
      [done, opening] = [end + 1, /\s*,\s*"/y];
    }
    buffer = buffer.slice(done);
    if (texts.length > 0) yield texts;
  }
  if (buffer.trim() !== ']') throw notJsonError(SERVICE);
}

/** Parses a record literal. An empty field is NULL, and inside quotes a quote or a backslash is doubled. */
function parseRecord(record: string): Cell[] {
  const cells: Cell[] = [];
  for (let start = 1, end = 1; start < record.length; start = ++end) {
    for (let isQuoted = false; end < record.length - 1 && (isQuoted || record[end] !== ','); end++) {
      if (record[end] === '"') isQuoted = !isQuoted;
    }
    const text = record.slice(start, end);
    cells.push(text.startsWith('"') ? text.slice(1, -1).replace(/(["\\])\1/g, '$1') : text || null);
  }
  return cells;
}
