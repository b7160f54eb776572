import { Refusal, UUID } from './kinds.js';
import { apply } from './writing.js';

/** @import { Database, Sql } from './database.js' */
/** @import { Write } from './writing.js' */

// A transaction's writes are queued in a table, so that it holds no connection between requests.

/** @type {(database: Database) => Promise<string>} */
export async function begin(database) {
  const id = crypto.randomUUID();
  await database.query("delete from open_transaction where began < now() - interval '1 hour'");
  await database.query('insert into open_transaction (id) values ($1)', [id]);
  return id;
}

/** @type {(database: Database, id: string, write: Write) => Promise<void>} */
export function enlist(database, id, write) {
  return within(database, id, (sql) =>
    sql.query('insert into pending (transaction, write) values ($1, $2::text::json)', [id, JSON.stringify(write)]),
  );
}

/** @type {(database: Database, id: string) => Promise<void>} */
export function commit(database, id) {
  return within(database, id, async (sql) => {
    /** @type {{ rows: { write: Write }[] }} */
    const { rows } = await sql.query('select write from pending where transaction = $1 order by place', [id]);
    await apply(
      sql,
      rows.map(({ write }) => write),
    );
    await sql.query('delete from open_transaction where id = $1', [id]);
  });
}

/** @type {(database: Database, id: string) => Promise<void>} */
export function rollback(database, id) {
  return within(database, id, (sql) => sql.query('delete from open_transaction where id = $1', [id]));
}

/** @type {(database: Database, id: string, work: (sql: Sql) => Promise<unknown>) => Promise<void>} */
function within(database, id, work) {
  return database.transaction(async (sql) => {
    const open = UUID.test(id) && (await sql.query('select from open_transaction where id = $1 for update', [id]));
    if (!open || open.rows.length === 0) throw new Refusal(404, `No transaction ${id} is open.`);
    await work(sql);
  });
}
