import { basename, dirname, join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { messages, PGlite, protocol } from '@electric-sql/pglite';
import { btree_gist } from '@electric-sql/pglite/contrib/btree_gist';
import { citext } from '@electric-sql/pglite/contrib/citext';
import { hstore } from '@electric-sql/pglite/contrib/hstore';
import { pg_trgm } from '@electric-sql/pglite/contrib/pg_trgm';
import { unaccent } from '@electric-sql/pglite/contrib/unaccent';
import { uuid_ossp } from '@electric-sql/pglite/contrib/uuid_ossp';
import { vector } from '@electric-sql/pglite-pgvector';
import { listFolder, readIfPresent, removeFile, replaceFile } from '../../base/files.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import { BATCH_BYTES, type Cell, type Rows, type ServerError } from './database.js';
import { loadDump } from './dump.js';

export interface Start {
  load: string[];
  /** Where the loaded database is kept for the next start. Any other file in that folder is an older one. */
  snapshot?: string;
}

/** With none of these, the rows were too large. */
export interface Reply {
  rows?: Rows;
  error?: ServerError;
  problems?: Problem[];
}

const extensions = { btree_gist, citext, hstore, pg_trgm, unaccent, uuid_ossp, vector };

async function open({ load, snapshot }: Start): Promise<PGlite> {
  const saved = snapshot && readIfPresent(snapshot);
  const restored =
    saved && (await PGlite.create({ extensions, loadDataDir: new Blob([saved]) }).catch(() => undefined));
  if (restored) return restored;
  const db = await PGlite.create({ extensions });
  for (const file of load) await loadDump(db, file);
  await db.exec('analyze');
  if (!snapshot) return db;
  await db.exec('checkpoint');
  const bytes = Buffer.from(await (await db.dumpDataDir('gzip')).arrayBuffer());
  for (const { name } of listFolder(dirname(snapshot))) {
    if (name.endsWith('.tgz') && name !== basename(snapshot)) removeFile(join(dirname(snapshot), name));
  }
  replaceFile(snapshot, bytes);
  return db;
}

/** By the protocol itself, which gives each value as its text. */
async function answer(db: PGlite, text: string, values: Cell[] = []): Promise<Reply> {
  const { parse, bind, describe, execute, sync } = protocol.serialize;
  const request = Buffer.concat([parse({ text }), bind({ values }), describe({ type: 'P' }), execute({}), sync()]);
  const rows: Rows = { columns: [], rows: [] };
  try {
    const reply = await db.execProtocol(request);
    if (reply.data.length > BATCH_BYTES) return {};
    for (const message of reply.messages) {
      if (message instanceof messages.RowDescriptionMessage) rows.columns = message.fields.map(({ name }) => name);
      if (message instanceof messages.DataRowMessage) rows.rows.push(message.fields);
    }
    return { rows };
  } catch (error) {
    if (!(error instanceof messages.DatabaseError)) throw error;
    const { message, code, hint, position } = error;
    return { error: { message, code, hint, position } };
  }
}

const send = (reply: Reply): void => parentPort?.postMessage(reply);
try {
  const db = await open(workerData);
  parentPort?.on('message', async ({ sql, values }) => send(await answer(db, sql, values)));
  send({});
} catch (error) {
  if (!(error instanceof InvalidInput)) throw error;
  send({ problems: error.problems });
}
