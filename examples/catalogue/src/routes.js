import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { KINDS, Refusal, UUID } from './kinds.js';
import { select } from './reading.js';
import { begin, commit, enlist, rollback } from './transactions.js';
import { apply } from './writing.js';

/** @import { Context } from 'hono' */
/** @import { Database } from './database.js' */

const PAGE = 5;

/** @param {Database} database */
export function routes(database) {
  /** @type {(kind: string, id?: string) => Promise<import('./reading.js').Entity>} */
  async function one(kind, id = '') {
    const [found] = UUID.test(id) ? await select(database, kind, { id }) : [];
    if (!found) throw new Refusal(404, `There is no ${id}.`);
    return found;
  }

  /** @type {(c: Context, kind: string, filter: { key?: string, author?: string }) => Promise<Response>} */
  async function page(c, kind, filter) {
    const skip = c.req.query('skip') ?? '0';
    if (!/^\d{1,9}$/.test(skip)) throw new Refusal(400, 'skip must be a whole number.');
    const found = filter.key?.includes('\0')
      ? []
      : await select(database, kind, { ...filter, skip: Number(skip), most: PAGE + 1 });
    const next = `?${new URLSearchParams({ ...c.req.query(), skip: String(Number(skip) + PAGE) })}`;
    return c.json({ items: found.slice(0, PAGE), next: found.length > PAGE ? next : null });
  }

  /** @type {(c: Context, kind: string, id: string, isNew: boolean) => Promise<Response>} */
  async function write(c, kind, id, isNew) {
    if (!UUID.test(id)) throw new Refusal(404, `There is no ${id}.`);
    const body = await c.req.json().catch(() => Promise.reject(new Refusal(400, 'The body is not JSON.')));
    const transaction = c.req.header('transaction-id');
    if (transaction !== undefined) {
      await enlist(database, transaction, { kind, id, isNew, body });
      return c.json({ id }, 202);
    }
    await database.transaction((sql) => apply(sql, [{ kind, id, isNew, body }]));
    return c.json(await one(kind, id), isNew ? 201 : 200);
  }

  const app = new Hono().on(['POST', 'PUT'], '*', bodyLimit({ maxSize: 2 ** 20 }));
  for (const [kind, { key }] of Object.entries(KINDS)) {
    app.get(`/${kind}`, (c) => page(c, kind, { key: c.req.query(key) }));
    app.post(`/${kind}`, (c) => write(c, kind, crypto.randomUUID(), true));
    app.get(`/${kind}/:id`, async (c) => c.json(await one(kind, c.req.param('id'))));
    app.put(`/${kind}/:id`, (c) => write(c, kind, c.req.param('id'), false));
    app.delete(`/${kind}/:id`, async (c) => {
      await database.query('delete from entity where id = $1', [(await one(kind, c.req.param('id'))).id]);
      return c.body(null, 204);
    });
    app.get(`/${kind}/:id/versions`, async (c) => {
      const { id } = await one(kind, c.req.param('id'));
      return c.json(
        (await database.query('select number, properties from version where entity = $1 order by 1', [id])).rows,
      );
    });
  }
  app.get('/people/:id/books', async (c) => page(c, 'books', { author: (await one('people', c.req.param('id'))).id }));
  app.post('/transactions', async (c) => c.json({ id: await begin(database) }, 201));
  app.post('/transactions/:id/commit', (c) => commit(database, c.req.param('id')).then(() => c.body(null, 204)));
  app.delete('/transactions/:id', (c) => rollback(database, c.req.param('id')).then(() => c.body(null, 204)));
  app.get('/health', (c) => c.json({ status: 'ok' }));
  app.notFound((c) => c.json({ error: 'There is no such route.' }, 404));
  app.onError((error, c) => {
    if (error instanceof Refusal) return c.json({ error: error.message }, error.status);
    if ('getResponse' in error) return error.getResponse();
    console.error(error);
    return c.json({ error: 'The catalogue failed.' }, 500);
  });
  return app;
}
