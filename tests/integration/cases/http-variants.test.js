// The ways in which ordinary services differ: revisions, locks, links through routes, dangling links and repeated deletes.
import { defineModel, exploreModel, httpDriver, testCase } from 'runthrough/cases';
import { expect, test } from 'vitest';
import { diverges, passes } from '../../support/cases/library.js';
import { serving } from '../../support/cases/rest-service.js';

const model = defineModel({
  Tag: { key: 'name', properties: {} },
  Book: {
    key: 'title',
    properties: { year: { type: 'integer' } },
    relationships: { tags: { to: 'Tag', ordered: true, definitional: true }, seen: { to: ['Book', 'Tag'] } },
  },
});

/** Every write raises a row's `rev`, and a deleted row's id is used again. */
function service({ lock, ignoresLock, dangles, repeats, linkRoutes, refuses = () => false } = {}) {
  const tables = { tags: new Map(), books: new Map() };
  return ({ method, url, headers, body }) => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    const [, kind, id, link, target] = pathname.split('/');
    const [table, key] = [tables[kind], kind === 'books' ? 'title' : 'name'];
    if (method === 'GET' && !id) return [200, [...table.values()].slice(Number(searchParams.get('skip'))).slice(0, 3)];
    const old = table.get(Number(id));
    if (id && !old) return method === 'DELETE' && repeats ? [204, ''] : [404, {}];
    if (link && method === 'GET') return [200, old.tags];
    if (link && method === 'PUT' && refuses(tables.tags.get(Number(target)))) return [422, { error: 'Not that tag.' }];
    if (link)
      old.tags = [...old.tags.filter((one) => one !== Number(target)), ...(method === 'PUT' ? [Number(target)] : [])];
    if (link) return [204, `${old.rev++}`];
    if (method === 'GET') return [200, old, { etag: `"r${old.rev}"` }];
    const sent = {
      body: body.rev,
      header: Number(headers['if-match']?.slice(2, -1)),
      query: Number(searchParams.get('rev')),
    }[lock];
    if (old && lock && !ignoresLock && sent !== old.rev && !(method === 'DELETE' && lock === 'body'))
      return [lock === 'header' ? 412 : 409, {}];
    if (method === 'DELETE') {
      table.delete(old.id);
      for (const book of dangles ? [] : tables.books.values()) {
        book.tags = book.tags.filter((one) => kind !== 'tags' || one !== old.id);
        book.seen = book.seen.filter((one) => one.id !== old.id || `${one.type.toLowerCase()}s` !== kind);
      }
      return [204, ''];
    }
    if (linkRoutes && body.tags) return [400, { error: 'Tags have routes of their own.' }];
    if ([...table.values()].some((other) => other !== old && other[key] === body[key])) return [409, {}];
    const row = {
      tags: old?.tags ?? [],
      ...body,
      id: old?.id ?? Math.max(0, ...table.keys()) + 1,
      rev: (old?.rev ?? 0) + 1,
    };
    table.set(row.id, row);
    return [200, row];
  };
}

async function driverOf(kind, { Book, ...options } = {}, each = () => ({})) {
  const { url } = await serving(service(kind));
  const at = (path, more) => ({ path, paging: { offset: 'skip' }, ...each(path), ...more });
  return () => httpDriver(model, { url, routes: { Tag: at('/tags'), Book: at('/books', Book) }, ...options });
}
const explored = async (...args) => (await exploreModel(model, await driverOf(...args), { seed: 1, runs: 20 })).report;

const LOCKS = {
  body: () => ({ version: 'rev', lock: 'body' }),
  header: () => ({ lock: 'If-Match' }),
  query: (path) => ({
    version: 'rev',
    update: `PUT ${path}/{id}?rev={version}`,
    delete: `DELETE ${path}/{id}?rev={version}`,
  }),
};

test('a revision that every write raises is no alarm, unless it is said to be exact', async () => {
  expect(await explored({}, {}, () => ({ version: 'rev' }))).toBeUndefined();
  expect(await explored({}, {}, () => ({ version: 'rev', exactVersion: true }))).toContain('It has a new version');
});

test.each(Object.keys(LOCKS))('a version in the %s is sent back, and a stale one must be refused', async (lock) => {
  expect(await explored({ lock }, {}, LOCKS[lock])).toBeUndefined();
  expect(await explored({ lock, ignoresLock: true }, {}, LOCKS[lock])).toMatch(
    /stale version.*Its writes:.*PUT .* → 200/s,
  );
});

test.each([
  [{ dangles: true }, { danglingLinks: true }, /members of "\w+" differ/],
  [{ repeats: true }, { repeatableDeletes: true }, /expected: not_found/],
])('a service of the kind %j passes only if that is declared', async (kind, options, alarm) => {
  expect(await explored(kind, options)).toBeUndefined();
  expect(await explored(kind)).toMatch(alarm);
});

test('a dangling link is not taken for one to the next entity of that id, until it is made', async () => {
  const c = testCase('reused', model);
  const old = c.stage(c.create('Tag', { name: 'old' }));
  const book = c.relate(c.stage(c.create('Book', { title: 'Dune' })), 'tags', [old]);
  c.commit();
  c.delete(old);
  c.begin();
  const fresh = c.stage(c.create('Tag', { name: 'new' }));
  c.commit();
  c.expectRelated(book, 'tags', []);
  c.begin();
  c.relate(c.stageVersion(book), 'tags', [fresh]);
  c.commit();
  c.expectRelated(book, 'tags', [fresh]);
  await passes(c, (await driverOf({ dangles: true }, { danglingLinks: true }))());
});

const ROUTED = { Book: { links: { tags: '/books/{id}/tags/{target}' } } };

test('links are written through their routes, in order and beside a lock', async () => {
  expect(await explored({ linkRoutes: true, lock: 'header' }, ROUTED, LOCKS.header)).toBeUndefined();
});

test('a link that its route refuses makes the commit incomplete', async () => {
  const build = (options) => {
    const c = testCase('refused', model);
    const [good, bad] = ['good', 'bad'].map((name) => c.stage(c.create('Tag', { name })));
    const book = c.relate(c.stage(c.create('Book', { title: 'Dune' })), 'tags', [bad, good]);
    c.commit(options?.(book, bad));
    return c;
  };
  const driver = async () => (await driverOf({ linkRoutes: true, refuses: ({ name }) => name === 'bad' }, ROUTED))();
  await passes(
    build((book, bad) => ({ status: 'incomplete', refused: [[book, 'tags', bad]] })),
    await driver(),
  );
  expect(await diverges(build(), await driver())).toMatchObject({
    actual: 'incomplete',
    message: expect.stringContaining('Not that tag'),
  });
});
