import { RunthroughError } from '../../base/errors.js';
import { textAt } from '../../base/json.js';
import {
  BATCH_BYTES,
  type Cell,
  type Database,
  toQueryError,
  GRACE_MS,
  type QueryLimits,
  type ResultSet,
  tooLargeError,
} from '../db/database.js';
import { type Endpoint, notJsonError, type PostRequest, post } from '../db/http.js';

const SERVICE = 'PostgREST';
/** As in `sql/rest.sql`. */
const MAX_TIMEOUT_MS = 3_600_000;

/** A call of one of the functions in `sql/`. */
export function rpcRequest(name: string, body: object, wantedMs: number): PostRequest {
  const timeoutMs = Math.min(wantedMs, MAX_TIMEOUT_MS);
  const explain = (status: number, answer: unknown): Error | undefined => {
    const [code, message, hint] = ['code', 'message', 'hint'].map((key) => textAt(answer, key)) as [
      string,
      string,
      string,
    ];
    if (code === 'PGRST202' || code === 'PGRST106') {
      const remedy = 'Install it with "runthrough sql db setup", and add runthrough_api to db-schemas.';
      return new RunthroughError('service', `${SERVICE} has no function ${name}. ${remedy}`);
    }
    // A table that the role may not read is the query's fault, and has the same code as a function that it may not call.
    if (
      (status === 401 || status === 403) &&
      (code !== '42501' || message.includes(name) || message.includes('runthrough_api'))
    ) {
      const kind = name === 'upsert_vector_records' || name === 'existing_vector_hashes' ? 'denied' : 'service';
      return new RunthroughError(kind, `${SERVICE} does not let this key call ${name}. Check api_key in the workspace.`);
    }
    return /^(?!08|57P)[0-9A-Z]{5}$/.test(code) ? toQueryError({ code, message, hint }, timeoutMs) : undefined;
  };
  const headers = { 'content-profile': 'runthrough_api', 'x-statement-timeout': String(timeoutMs) };
  return { service: SERVICE, path: `rpc/${name}`, body, headers, timeoutMs: timeoutMs + GRACE_MS, toError: explain };
}

/** A warehouse behind PostgREST. `run_query` gives a list of texts: the column names as JSON, then each row as a record. */
export class RestDatabase implements Database {
  constructor(private readonly endpoint: Endpoint) {}

  async *read(query: string, { rows: max_rows, timeoutMs }: QueryLimits): AsyncGenerator<ResultSet> {
    let columns: string[] | undefined;
    for await (const texts of streamStrings(post(this.endpoint, rpcRequest('run_query', { query, max_rows }, timeoutMs)))) {
      columns ??= JSON.parse(texts.shift() ?? '[]') as string[];
      const { length } = columns;
      yield { columns, rows: texts.map((record) => parseRecord(record).slice(0, length)) };
    }
    if (!columns) throw notJsonError(SERVICE);
  }

  async close(): Promise<void> {}
}

/** The items of a JSON list of texts, as they arrive. */
async function* streamStrings(pieces: AsyncIterable<string>): AsyncGenerator<string[]> {
  let [rest, opening] = ['', /\s*\[\s*"/y];
  for await (const piece of pieces) {
    rest += piece;
    if (rest.length > BATCH_BYTES) throw tooLargeError();
    if (!piece.includes('"')) continue;
    const texts: string[] = [];
    let done = 0;
    for (opening.lastIndex = 0; opening.test(rest); opening.lastIndex = done) {
      let end = opening.lastIndex;
      while (end < rest.length && rest[end] !== '"') end += rest[end] === '\\' ? 2 : 1;
      if (end >= rest.length) break;
      texts.push(JSON.parse(rest.slice(opening.lastIndex - 1, end + 1)));
      [done, opening] = [end + 1, /\s*,\s*"/y];
    }
    rest = rest.slice(done);
    if (texts.length > 0) yield texts;
  }
  if (rest.trim() !== ']') throw notJsonError(SERVICE);
}

/** In a record, nothing at all is NULL, and within quotes a quote or a backslash is doubled. */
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
