import { newerFormat, RunthroughError } from '../../base/errors.js';
import { QueryError } from '../db/database.js';
import { type Endpoint, postJson } from '../db/http.js';
import type { RunStatement } from '../postgres/cursor.js';
import { DirectDatabase, type DatabaseLogin, LoginError } from '../postgres/direct.js';
import { rpcRequest } from '../postgres/rest.js';

export type StoreFunction = 'search_similar' | 'list_tables' | 'existing_vector_hashes' | 'upsert_vector_records';
export type StoreArguments = { kind?: string } & Record<string, unknown>;

/** A way to the functions of `sql/store.sql`, with one login or key. */
export interface StoreClient {
  call(name: StoreFunction, args: StoreArguments): Promise<unknown>;
  close(): Promise<void>;
}

export const STORE_TIMEOUT_MS = 60_000;
/** Of the records, in a file and on a server alike. */
export const STORE_FORMAT = 1;

/** Tells a server which format we know, so that it refuses the call if its own is newer. */
function withFormatCheck({ call, close }: StoreClient): StoreClient {
  const explained = (error: unknown): never => {
    if (!(error instanceof QueryError && error.state === 'RT001')) throw error;
    throw newerFormat('The store of vector_db', `it has format ${/\d+/.exec(error.message)}`);
  };
  return { call: (name, args) => call(name, { ...args, format: STORE_FORMAT }).catch(explained), close };
}

export async function callFunction(run: RunStatement, name: StoreFunction, args: StoreArguments): Promise<unknown> {
  const given = Object.entries(args).filter(([, value]) => value !== undefined);
  const list = given.map(([key], at) => `${key} => $${at + 1}`).join(', ');
  const values = given.map(([, value]) => (typeof value === 'string' ? value : JSON.stringify(value)));
  const { rows } = await run(`select runthrough_api.${name}(${list})`, values);
  return JSON.parse(rows[0]?.[0] ?? 'null');
}

export function restClient(endpoint: Endpoint): StoreClient {
  return withFormatCheck({
    call: (name, args) => postJson(endpoint, rpcRequest(name, args, STORE_TIMEOUT_MS)),
    close: async () => {},
  });
}

export function directClient(login: DatabaseLogin, role: 'vector_reader' | 'vector_writer'): StoreClient {
  const server = new DirectDatabase(login);
  const explained = (error: unknown): never => {
    const state = error instanceof QueryError ? error.state : '';
    if (state === '42501' || state === '25006' || error instanceof LoginError)
      throw new RunthroughError(
        role === 'vector_writer' ? 'denied' : 'service',
        `The store does not take vector_db.${role === 'vector_writer' ? 'write_url' : 'url'} for a login in ${role}. Check its name and password.`,
      );
    if (state === '3F000' || state === '42883')
      throw new RunthroughError(
        'service',
        'The database has no store. Install it with "runthrough sql db setup store".',
      );
    throw error;
  };
  return withFormatCheck({
    async call(name, args) {
      const { run, release } = await server.session(STORE_TIMEOUT_MS).catch(explained);
      return callFunction(run, name, args).catch(explained).finally(release);
    },
    close: () => server.close(),
  });
}
