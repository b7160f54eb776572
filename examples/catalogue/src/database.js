/** @typedef {{ query<Row>(text: string, values?: unknown[]): Promise<{ rows: Row[] }> }} Sql */
/** @typedef {Sql & { transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> }} Database */

const TABLES = [
  `entity (
    id uuid primary key, place bigserial, kind text not null, key text not null, version int not null,
    unique (kind, key)
  )`,
  `version (
    entity uuid references entity on delete cascade, number int, properties json not null,
    primary key (entity, number)
  )`,
  `link (
    source uuid references entity on delete cascade, name text, target uuid references entity on delete cascade,
    place int not null, primary key (source, name, target)
  )`,
  'open_transaction (id uuid primary key, began timestamptz not null default now())',
  'pending (transaction uuid references open_transaction on delete cascade, place bigserial, write json not null)',
];

/**
 * Connects to the PostgreSQL server at `url` or, without one, starts PGlite in memory.
 * @param {string | undefined} url
 * @returns {Promise<Database>}
 */
export async function openDatabase(url) {
  const database = url ? await connect(url) : await (await import('@electric-sql/pglite')).PGlite.create();
  for (const table of TABLES) await database.query(`create table if not exists ${table}`);
  return database;
}

/**
 * @param {string} url
 * @returns {Promise<Database>}
 */
async function connect(url) {
  const { Pool } = await import('pg');
  const pool = new Pool({ connectionString: url }).on('error', (error) => console.error(error.message));
  return {
    query: /** @type {Sql['query']} */ (pool.query.bind(pool)),
    async transaction(work) {
      const client = await pool.connect();
      try {
        await client.query('begin');
        const result = await work(/** @type {Sql} */ (client));
        await client.query('commit');
        return result;
      } catch (error) {
        await client.query('rollback');
        throw error;
      } finally {
        client.release();
      }
    },
  };
}
