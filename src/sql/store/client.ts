import { newerFormat, RunthroughError } from '../../base/errors.js';
import { QueryError } from '../db/database.js';
import { type HttpEndpoint, postJson } from '../db/http.js';
import type { RunStatement } from '../postgres/cursor.js';
import { type DatabaseLogin, DirectDatabase, LoginError } from '../postgres/direct.js';
import { rpcRequest } from '../postgres/rest.js';

/** The functions of `sql/store.sql` that Runthrough calls. */
export type StoreFunction = 'search_similar' | 'existing_vector_hashes' | 'upsert_vector_records';

/** Calls the store's functions, with one login or key. */
export interface StoreClient {
  call(name: StoreFunction, args: object): Promise<unknown>;
  close(): Promise<void>;
}

/** The time limit of one call. */
const STORE_TIMEOUT_MS = 60_000;
/** The format of the records, in a file or on a server. */
export const STORE_FORMAT = 1;

/** Sends our format with each call, so that a server with a newer one refuses it. */
function withFormatCheck({ call, close }: StoreClient): StoreClient {
  const rethrow = (error: unknown): never => {
    if (!(error instanceof QueryError && error.state === 'RT001')) throw error;
    throw newerFormat('The store of vector_db', `it has format ${/\d+/.exec(error.message)}`);
  };
  return { call: (name, args) => call(name, { ...args, format: STORE_FORMAT }).catch(rethrow), close };
}

/** Calls a store function over a SQL connection. */
async function callFunction(run: RunStatement, name: StoreFunction, args: object): Promise<unknown> {
  const entries = Object.entries(args).filter(([, value]) => value !== undefined);
  const list = entries.map(([key], at) => `${key} => $${at + 1}`).join(', ');
  const values = entries.map(([, value]) => (typeof value === 'string' ? value : JSON.stringify(value)));
  const { rows } = await run(`select runthrough_api.${name}(${list})`, values);
  return JSON.parse(rows[0]?.[0] ?? 'null');
}

/** A client of a store behind PostgREST. */
export function restClient(endpoint: HttpEndpoint): StoreClient {
  return withFormatCheck({
    call: (name, args) => postJson(endpoint, rpcRequest(name, args, STORE_TIMEOUT_MS)),
    close: async () => {},
  });
}

/** A client of a store on a server. `role` is the role that the login should have. */
export function directClient(login: DatabaseLogin, role: 'vector_reader' | 'vector_writer'): StoreClient {
  const server = new DirectDatabase(login);
  const rethrow = (error: unknown): never => {
    const state = error instanceof QueryError ? error.state : '';
    const [code, key] = role === 'vector_writer' ? (['denied', 'write_url'] as const) : (['service', 'url'] as const);
    const refused = `The store does not accept vector_db.${key} as a login in ${role}. Check its name and password.`;
    const missing = 'The database has no store. Install it with "runthrough sql db setup store".';
    if (state === '42501' || state === '25006' || error instanceof LoginError) throw new RunthroughError(code, refused);
    if (state === '3F000' || state === '42883') throw new RunthroughError('service', missing);
    throw error;
  };
  return withFormatCheck({
    async call(name, args) {
      const { run, release } = await server.session(STORE_TIMEOUT_MS).catch(rethrow);
      return callFunction(run, name, args).catch(rethrow).finally(release);
    },
    close: () => server.close(),
  });
}
