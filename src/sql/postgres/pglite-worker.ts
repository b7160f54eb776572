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
import { BATCH_BYTES, type Cell, type ResultSet, type ServerError } from '../db/database.js';
import { loadDump } from './dump.js';

export interface PgliteStartup {
  load: string[];
  /** Where the loaded database is kept for the next start, unless it is small. */
  snapshot?: string;
}

/** An empty one says at first that the database has started, and later that the rows are too large. */
export interface PgliteReply {
  rows?: ResultSet;
  error?: ServerError;
  problems?: Problem[];
}

const extensions = { btree_gist, citext, hstore, pg_trgm, unaccent, uuid_ossp, vector };
/** PGlite would take the zone of the machine that made the data directory. */
const startParams = [...PGlite.defaultStartParams, '-c', 'timezone=UTC'];
/** The build makes it, since initdb takes seconds. */
const EMPTY_DATABASE = `dist/pglite-${textAt(packageManifest(), 'dependencies', '@electric-sql/pglite')}.tar.br`;
/** An empty one has 7 MB. Below this, to load it again is as quick as to restore it. */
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
  // One that is missing or damaged is made again.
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

/** For plans and counts of rows. The catalogs have their statistics already, and take longer than a small database. */
async function analyze(db: PGlite): Promise<void> {
  const { rows } = await db.query<{ name: string }>(
    `select oid::regclass::text as name from pg_class
    where relkind in ('r', 'm', 'p') and relnamespace not in ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`,
  );
  if (rows.length > 0) await db.exec(`analyze ${rows.map(({ name }) => name).join(', ')}`);
}

/** By the protocol itself, which gives each value as its text. */
async function runStatement(db: PGlite, text: string, values: Cell[] = []): Promise<void> {
  const { parse, bind, describe, execute, sync } = protocol.serialize;
  const request = Buffer.concat([parse({ text }), bind({ values }), describe({ type: 'P' }), execute({}), sync()]);
  const parser = new protocol.Parser();
  const rows: ResultSet = { columns: [], rows: [] };
  let reply: PgliteReply | undefined;
  let bytes = 0;
  const take = (one: messages.BackendMessage): void => {
    if (one instanceof messages.RowDescriptionMessage) rows.columns = one.fields.map(({ name }) => name);
    if (one instanceof messages.DataRowMessage) rows.rows.push(one.fields);
    if (one instanceof messages.CommandCompleteMessage) reply = { rows };
    if (one instanceof messages.DatabaseError)
      reply = { error: { message: one.message, code: one.code, hint: one.hint, position: one.position } };
  };
  await db.execProtocolRawStream(request, {
    onRawData(data) {
      bytes += data.length;
      if (bytes <= BATCH_BYTES) parser.parse(data.slice(), take);
      else if (bytes - data.length <= BATCH_BYTES) send({});
    },
  });
  if (bytes > BATCH_BYTES) return;
  // PGlite swallows a crash within a statement, which would then pass for one with no rows.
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
