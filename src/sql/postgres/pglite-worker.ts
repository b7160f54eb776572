import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { messages, PGlite, protocol } from '@electric-sql/pglite';
import { btree_gist } from '@electric-sql/pglite/contrib/btree_gist';
import { citext } from '@electric-sql/pglite/contrib/citext';
import { hstore } from '@electric-sql/pglite/contrib/hstore';
import { pg_trgm } from '@electric-sql/pglite/contrib/pg_trgm';
import { unaccent } from '@electric-sql/pglite/contrib/unaccent';
import { uuid_ossp } from '@electric-sql/pglite/contrib/uuid_ossp';
import { vector } from '@electric-sql/pglite-pgvector';
import { replaceFile } from '../../base/fs/files.js';
import { packageManifest, packageRoot } from '../../base/fs/package-root.js';
import { textAt } from '../../base/json.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import { BATCH_BYTES, type Cell, type DatabaseErrorFields, type ResultSet } from '../db/database.js';
import { loadDump } from './dump.js';

/** What the worker thread loads when it starts. */
export interface PgliteStartup {
  load: string[];
  /** Where to save the loaded database for the next start, unless it is small. */
  snapshot?: string;
}

/** A message from the thread. An empty one means "started" the first time, and "result too large" after that. */
export interface PgliteReply {
  rows?: ResultSet;
  error?: DatabaseErrorFields;
  problems?: Problem[];
}

const extensions = { btree_gist, citext, hstore, pg_trgm, unaccent, uuid_ossp, vector };
/** PGlite would otherwise use the time zone of the machine that made the data directory. */
const startParams = [...PGlite.defaultStartParams, '-c', 'timezone=UTC'];
/** The build creates this, because initdb takes seconds. */
const EMPTY_DATABASE = `dist/pglite-${textAt(packageManifest(), 'dependencies', '@electric-sql/pglite')}.tar.br`;
/** Below this size, reloading is as quick as restoring a snapshot. An empty database takes 7 MB. */
const SNAPSHOT_FROM_BYTES = 10 * 2 ** 20;

// By default V8 optimizes much of PostgreSQL during its start, which doubles the cost of a short session. With this it
// still optimizes what a long query spends its time in.
setFlagsFromString('--wasm-tiering-budget=400000000');

const send = (reply: PgliteReply): void => parentPort?.postMessage(reply);

async function restore(file: string): Promise<PGlite> {
  const tar = brotliDecompressSync(readFileSync(file), { chunkSize: 2 ** 22 });
  return PGlite.create({ extensions, startParams, loadDataDir: new Blob([tar]) });
}

async function open({ load, snapshot }: PgliteStartup): Promise<PGlite> {
  // A missing or damaged snapshot is rebuilt.
  const restored = snapshot && (await restore(snapshot).catch(() => undefined));
  if (restored) return restored;
  const db = await restore(join(packageRoot(), EMPTY_DATABASE));
  for (const file of load) await loadDump(db, file);
  await analyze(db);
  const { rows } = await db.query(`select where pg_database_size(current_database()) > ${SNAPSHOT_FROM_BYTES}`);
  if (snapshot && rows.length > 0) {
    const tar = await (await db.dumpDataDir('none', true)).arrayBuffer();
    replaceFile(snapshot, brotliCompressSync(tar, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } }));
  }
  return db;
}

/** Gathers statistics for plans and row counts. The system catalogs have them already, and are slow to analyze. */
async function analyze(db: PGlite): Promise<void> {
  const { rows } = await db.query<{ name: string }>(
    `select oid::regclass::text as name from pg_class
    where relkind in ('r', 'm', 'p') and relnamespace not in ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`,
  );
  if (rows.length > 0) await db.exec(`analyze ${rows.map(({ name }) => name).join(', ')}`);
}

/** Uses the wire protocol directly, to get each value as PostgreSQL prints it. */
async function runStatement(db: PGlite, text: string, values: Cell[] = []): Promise<void> {
  const { parse, bind, describe, execute, sync } = protocol.serialize;
  const request = Buffer.concat([parse({ text }), bind({ values }), describe({ type: 'P' }), execute({}), sync()]);
  const parser = new protocol.Parser();
  const rows: ResultSet = { columns: [], rows: [] };
  let reply: PgliteReply | undefined;
  let bytes = 0;
  const onMessage = (message: messages.BackendMessage): void => {
    if (message instanceof messages.RowDescriptionMessage) rows.columns = message.fields.map(({ name }) => name);
    if (message instanceof messages.DataRowMessage) rows.rows.push(message.fields);
    if (message instanceof messages.CommandCompleteMessage) reply = { rows };
    if (message instanceof messages.DatabaseError)
      reply = {
        error: { message: message.message, code: message.code, hint: message.hint, position: message.position },
      };
  };
  await db.execProtocolRawStream(request, {
    onRawData(data) {
      bytes += data.length;
      if (bytes <= BATCH_BYTES) parser.parse(data.slice(), onMessage);
      else if (bytes - data.length <= BATCH_BYTES) send({});
    },
  });
  if (bytes > BATCH_BYTES) return;
  // PGlite swallows a crash within a statement, which would otherwise look like an empty result.
  if (!reply) throw new Error('it ran out of stack or memory');
  send(reply);
}

try {
  const db = await open(workerData);
  parentPort?.on('message', ({ sql, values }) => runStatement(db, sql, values));
  send({});
} catch (error) {
  if (!(error instanceof InvalidInput)) throw error;
  send({ problems: error.problems });
}
