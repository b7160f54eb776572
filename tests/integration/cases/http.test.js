import { defineModel, defineStep, exploreModel, httpDriver, runCase, testCase } from 'runthrough/cases';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { diverges, passes, thisLine, thrownBy } from '../../support/cases/library.js';
import { plainRest, serving } from '../../support/cases/rest-service.js';

const model = defineModel({
  Person: { key: 'name' },
  Book: {
    key: 'title',
    properties: { year: { type: 'integer', required: true }, note: { type: 'string' } },
    relationships: { authors: { to: 'Person', definitional: true, ordered: true, inverse: 'books' } },
  },
});
const person = (more) => ({ path: '/people', ignore: ['createdAt', 'id'], ...more });
const routes = { Person: person(), Book: '/books/{id}' };
const byKey = { Person: person({ path: '/people/{key}' }), Book: '/books/{key}' };
const driverAt = ({ url }, options) => httpDriver(model, { url, routes, ...options });

function saving(...titles) {
  const c = testCase('saving', model);
  const books = titles.map((title) => c.stage(c.create('Book', { title, year: 1965 })));
  c.commit();
  return { c, books };
}

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['by id', {}, routes],
  ['by key', { isByKey: true }, byKey],
  [
    'with PATCH and a loose search',
    {},
    {
      Person: person({ update: 'PATCH /people/{id}' }),
      Book: { path: '/books', update: 'PATCH /books/{id}', find: 'GET /books?q={key}' },
    },
  ],
  [
    'that only adds',
    {},
    { Person: person({ update: false, delete: false }), Book: { path: '/books', update: false, delete: false } },
  ],
])('a plain service %s survives exploring', async (_, kind, routes) => {
  const service = await serving(plainRest(kind));
  expect(
    (await exploreModel(model, () => driverAt(service, { routes }), { seed: 1, runs: 25 })).report,
  ).toBeUndefined();
  expect(service.lines('POST').length).toBeGreaterThan(25);
});

test('the URL comes from the component, with its path and headers', async () => {
  const rest = plainRest();
  const service = await serving((request) => rest({ ...request, url: request.url.replace('/v1', '') }));
  vi.stubEnv('BOOK_SHOP_URL', `${service.url}/v1/`);
  await passes(
    saving('Dune').c,
    httpDriver(model, { component: 'book-shop', routes, headers: { Authorization: 'Bearer x' } }),
  );
  expect(service.requests.find(({ method }) => method === 'POST')).toMatchObject({
    url: '/v1/books',
    headers: { authorization: 'Bearer x', 'content-type': 'application/json' },
    body: { title: 'Dune', year: 1965, authors: [] },
  });
});

test('nothing is written before a commit, or for what is abandoned or stranded', async () => {
  const service = await serving(plainRest());
  const c = testCase('drafts', model);
  c.set(c.stage(c.create('Person', { name: 'Ada' })), { born: 1815 });
  c.begin();
  c.abandon(c.stage(c.create('Person', { name: 'Bo' })));
  c.commit();
  await passes(c, driverAt(service));
  expect(new Set(service.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
});

test('the service itself must refuse a missing property and a taken key', async () => {
  const careless = async () => driverAt(await serving(plainRest({ isCareless: true })));
  const undated = testCase('undated', model);
  undated.stage(undated.create('Book', { title: 'Dune' }));
  undated.commit({ status: 'rejected' });
  expect(await diverges(undated, await careless())).toMatchObject({ expected: 'rejected', actual: 'complete' });
  const { c, books } = saving('Dune');
  c.begin();
  c.stageClone(books[0], 'Dune', { error: 'duplicate' });
  const driver = await careless();
  expect((await diverges(c, driver)).message).toContain('saved a second Book');
  expect(await driver.count()).toBe(1);
});

test('the service itself must refuse a new key that is taken', async () => {
  const rest = plainRest({ isCareless: true });
  const service = await serving((request) =>
    request.method === 'POST' && service.lines('POST').length > 2 ? [409, {}] : rest(request),
  );
  const { c, books } = saving('Dune', 'Emma');
  c.begin();
  c.set(c.stageVersion(books[1]), { title: 'Dune' }, { error: 'duplicate' });
  const driver = driverAt(service);
  expect((await diverges(c, driver)).message).toContain('renamed a second Book');
  await expect(driver.lookup('Book', 'Emma')).resolves.toBe('Book 2');
});

test('a create by PUT does not overwrite what a search missed', async () => {
  const service = await serving(({ url }) => (url === '/books/Dune' ? [200, { title: 'DUNE' }] : [404, {}]));
  const Book = { path: '/books/{key}', create: 'PUT /books/{key}' };
  const divergence = await diverges(saving('Dune').c, driverAt(service, { routes: { ...byKey, Book } }), {
    cleanUp: true,
  });
  expect(divergence.message).toContain('was not overwritten');
  expect([...service.lines('PUT'), ...service.lines('DELETE')]).toEqual([]);
});

test.each([
  ['names an outside entity', (request, rest) => request.method === 'POST' && [201, { ...rest(request)[1], id: 1 }]],
  ['fails half way', ({ method, body }) => method === 'POST' && body.title === 'Emma' && [500, {}]],
  [
    'deletes in one order only',
    ({ method, url }, rest) =>
      method === 'DELETE' && url === '/books/3' && rest({ method: 'GET', url: '/books/2' })[0] === 200 && [409, {}],
  ],
])("cleaning up after a service that %s removes the case's entities alone", async (_, fault) => {
  const rest = plainRest();
  rest({ method: 'POST', url: '/books', body: { title: 'Outside', year: 1, authors: [] } });
  const service = await serving((request) => fault(request, rest) || rest(request));
  await runCase(saving('Dune', 'Emma').c.finalize(), driverAt(service), { cleanUp: true });
  expect(rest({ method: 'GET', url: '/books' })[1]).toMatchObject([{ title: 'Outside' }]);
});

test('a key from outside the case is never written to test for duplicates', async () => {
  const service = await serving(plainRest());
  await passes(saving('Dune').c, driverAt(service));
  expect((await diverges(saving('Dune').c, driverAt(service))).message).toMatch(/"Dune".*cleanUp.*unique\(\)/);
  expect(service.lines('POST')).toHaveLength(1);
});

test('a second delete does not hit the entity that was given the same id', async () => {
  const service = await serving(plainRest());
  const { c, books } = saving('Dune');
  c.delete(books[0]);
  c.begin();
  c.stage(c.create('Book', { title: 'Emma', year: 1815 }));
  c.commit();
  c.delete(books[0], { error: 'not_found' });
  c.matchSavedContent();
  await passes(c, driverAt(service));
  expect(service.lines('DELETE')).toEqual(['/books/1']);
});

test('a key stays one segment of a path, or one parameter', async () => {
  const key = 'a/../b?c=d&e#f %2F é$&';
  const encoded = 'a%2F..%2Fb%3Fc%3Dd%26e%23f%20%252F%20%C3%A9%24%26';
  const service = await serving(plainRest({ isByKey: true }));
  const { c, books } = saving(key);
  c.delete(books[0]);
  await passes(
    c,
    driverAt(service, { routes: { ...byKey, Book: { path: '/books/{key}', find: 'GET /books?title={key}' } } }),
  );
  expect(service.lines('DELETE')).toEqual([`/books/${encoded}`]);
  expect(service.lines('GET')).toContain(`/books?title=${encoded}`);
  expect((await diverges(saving('..').c, driverAt(service, { routes: byKey }))).message).toContain('".."');
});

test('other field names, envelopes and a single link are mapped', async () => {
  const shop = defineModel({
    User: { key: 'name', properties: {} },
    Order: { key: 'code', relationships: { buyer: { to: 'User', single: true } } },
  });
  const rows = new Map();
  const service = await serving(({ method, url, body }) => {
    if (method === 'GET')
      return [200, rows.get(url) ?? [...rows].flatMap(([path, row]) => (path.startsWith(url) ? [row] : []))];
    const uid = `u${rows.size}`;
    rows.set(`${url}/${uid}`, { data: { uid, ...body.data } });
    return [201, ''];
  });
  const shape = { id: 'uid', toBody: (data) => ({ data }), fromBody: ({ data }) => data };
  const c = testCase('mapped', shop);
  const order = c.relate(c.stage(c.create('Order', { code: 'A', total: 5 })), 'buyer', [
    c.stage(c.create('User', { name: 'Ada' })),
  ]);
  c.commit();
  c.expectRelated(order, 'buyer');
  const fields = { buyer: 'buyer_id', total: 'total_cents' };
  await passes(
    c,
    httpDriver(shop, {
      url: service.url,
      routes: { User: { path: '/users', ...shape }, Order: { path: '/orders', fields, ...shape } },
    }),
  );
  expect(rows.get('/orders/u1')).toEqual({ data: { uid: 'u1', code: 'A', total_cents: 5, buyer_id: 'u0' } });
});

describe('paged lists', () => {
  const paged = (reply) => (rows, query) => {
    const from = Number(query.get('from'));
    return reply(rows.slice(from, from + 2), from + 2 < rows.length ? from + 2 : null, rows.length);
  };
  async function outcome(reply, options) {
    const { c } = saving(...'ABCDE');
    c.lookup('Book', 'E');
    c.expectCount(5);
    return (await runCase(c.finalize(), driverAt(await serving(plainRest({ page: paged(reply) })), options))).divergence
      ?.message;
  }
  const cursor = (data, next) => [200, { data, meta: { next_cursor: next } }];

  test.each([
    [
      'a Link header',
      (rows, next) => [200, rows, next ? { link: `<?from=0>; rel="first", <?from=${next}>; rel="next"` } : {}],
    ],
    ['next', (results, next, count) => [200, { count, results, next: next && `?from=${next}` }]],
    ['links.next', (data, next) => [200, { data, links: { next: next && `/books?from=${next}` } }]],
    ['nextPage', cursor, { nextPage: ({ body }) => body.meta.next_cursor && `?from=${body.meta.next_cursor}` }],
    [
      'items',
      (rows, next) => [200, { page: { rows }, next: next && `?from=${next}` }],
      { items: ({ body }) => body.page.rows },
    ],
  ])('are followed by %s', async (_, reply, options) => expect(await outcome(reply, options)).toBeUndefined());

  test.each([
    ['a cursor', cursor, '(next_cursor: 2)'],
    ['a total', (rows, _, total) => [200, rows, { 'x-total-count': total }], '(total: 5)'],
    ['a bare cursor', (items, cursor) => [200, { items, cursor }], '(cursor: 2)'],
    ['a number of pages', (data, _, total) => [200, { data, total_pages: Math.ceil(total / 2) }], '(total_pages: 3)'],
    ['a deep total', (items, _, total) => [200, { items, meta: { pagination: { total } } }], '(total: 5)'],
    ['a loop', (items) => [200, { items, next: '?from=0' }], 'already read'],
    ['no list', () => [200, { ok: true }], '"items"'],
  ])('with %s are never taken for a short list', async (_, reply, message) =>
    expect(await outcome(reply)).toContain(message),
  );

  test('that skip a row are found by their total', async () => {
    const nextPage = ({ body }) => body.next_from && `?from=${body.next_from + 1}`;
    const reply = (items, next_from, total) => [200, { items, next_from, total }];
    expect(await outcome(reply, { nextPage })).toMatch(/books .* 5 items.* 4\./);
  });

  test('that never end are cut off before they fill the memory', async () => {
    const items = JSON.stringify(['x'.repeat(15 * 2 ** 20)]);
    const service = await serving(() => [200, items, { link: `<?page=${service.requests.length}>; rel=next` }]);
    await expect(driverAt(service).count()).rejects.toThrow('32 MB');
    expect(service.requests).toHaveLength(3);
  });

  test('do not lead to another host', async () => {
    const other = await serving(() => [200, []]);
    expect(await outcome((items) => [200, { items, next: `${other.url}/books` }])).toContain('another host');
    expect(other.requests).toEqual([]);
  });
});

describe('a failing service', () => {
  const html = '<!DOCTYPE html>\n<title>Bad Gateway</title>';

  test.each([
    ['is slow', () => undefined, /300 ms.*not repeated/],
    ['trickles', (response) => void response.writeHead(200).write('{'), /300 ms/],
    ['drops the connection', (response) => void response.destroy(), /not repeated/],
    ['answers HTML', () => [200, html, { 'content-type': 'text/html' }], / 200 .*HTML/],
    ['fails', () => [503, { error: 'Busy' }, { 'retry-after': 0 }], / 503.*"Busy"/],
    ['redirects', () => [307, '', { location: '/books' }], / 307.*redirect.* \/books/],
    ['has no such route', () => [404, {}], / 404.*route/],
  ])('that %s gives a divergence that says so, and gets the write once', async (_, fail, message) => {
    const rest = plainRest();
    const service = await serving((request, response) => (request.method === 'POST' ? fail(response) : rest(request)));
    const divergence = await diverges(
      saving('Dune').c,
      driverAt(service, { timeoutMs: message.source.includes('300') ? 300 : 10_000 }),
    );
    expect(divergence).toMatchObject({
      kind: 'commit',
      message: expect.stringContaining(`POST ${service.url}/books `),
    });
    expect(divergence.message).toMatch(message);
    expect(service.lines('POST')).toHaveLength(1);
  });

  test('that is down says so, without the password', async () => {
    const service = await serving(() => {});
    await service.close();
    const divergence = await diverges(saving('Dune').c, driverAt({ url: service.url.replace('//', '//me:secret@') }));
    expect(divergence).toMatchObject({ cause: 'no_answer', message: expect.stringContaining('the service is down') });
    expect(divergence.message).not.toContain('secret');
  });

  test('that answers without end is cut off', async () => {
    const service = await serving(() => [200, `"${'x'.repeat(2 ** 24)}"`]);
    expect((await diverges(saving('Dune').c, driverAt(service))).message).toContain('16 MB');
  });

  test('has its 404 page taken for not_found only if errorOf says so', async () => {
    const service = await serving(() => [404, html]);
    const missing = () => {
      const c = testCase('missing', model);
      c.lookup('Book', 'Dune', { error: 'not_found' });
      return c;
    };
    expect((await diverges(missing(), driverAt(service, { routes: byKey }))).message).toContain('404 with HTML');
    await passes(
      missing(),
      driverAt(service, { routes: byKey, errorOf: ({ status }) => (status === 404 ? 'not_found' : undefined) }),
    );
  });

  test('that closes a keep-alive connection is read again', async () => {
    const rest = plainRest();
    const used = new WeakSet();
    const service = await serving((request, response) =>
      used.has(response.socket) ? void response.destroy() : used.add(response.socket) && rest(request),
    );
    await passes(saving('Dune', 'Emma').c, driverAt(service));
    expect(service.lines('POST')).toHaveLength(2);
  });
});

test('missing routes are what the driver lacks', () => {
  const { lacks } = driverAt(
    { url: 'http://localhost' },
    {
      routes: {
        Person: '/people/{key}',
        Book: { path: '/books', update: false, delete: false, list: false, find: 'GET /books?t={key}' },
      },
    },
  );
  expect(lacks).toEqual(['renames of Person', 'versions of Book', 'deletes of Book', 'counts']);
});

test('a custom step can call any route for an entity', async () => {
  const annotate = defineStep({
    name: 'annotate',
    add: (fixture, book) =>
      fixture.source(book, ['saved']) && fixture.changes((draft) => Object.assign(draft.properties, { note: 'Read' })),
    execute: ({ driver, input }) => driver.request('PATCH /books/{id}', { entity: input, body: { note: 'Read' } }),
  });
  const { c, books } = saving('Dune');
  c.add(annotate, books[0]);
  const service = await serving(plainRest());
  await passes(c, driverAt(service));
  expect(service.lines('PATCH')).toEqual(['/books/1']);
  await expect(driverAt(service).request('POST /books', { data: {} })).rejects.toThrow('cannot have "data"');
});

test.each([
  [{ url: undefined, component: 'no-such' }, /NO_SUCH_URL .*not set/],
  [{ url: 'localhost:8080' }, /url .*http:.*https:/],
  [{ routes: { Book: '/books' } }, /routes.Person .*missing/],
  [{ routes: { ...routes, Bok: '/books' } }, /"Bok".*"Book"/],
  [{ routes: { ...routes, Book: 'books' } }, /routes.Book .*path.*"books"/],
  [{ routes: { ...routes, Book: '/books/:id' } }, /\/:id.*\{id\}/],
  [{ routes: { ...routes, Book: '/books/{title}' } }, /routes.Book.path .*\{title\}/],
  [{ routes: { ...routes, Book: { path: '/books', update: 'PUT /books' } } }, /routes.Book.update .*\{id\}/],
  [{ routes: { ...routes, Book: { path: '/books', find: '/books?t={key}' } } }, /routes.Book.find .*GET /],
  [{ routes: { ...routes, Book: { path: '/books', list: false } } }, /routes.Book .*"find".*"list"/],
  [{ routes: { ...routes, Book: { path: '/books', related: { autors: 'GET /x/{id}' } } } }, /"autors".*"authors"/],
  [{ headers: { Authorization: 'a\r\nb: c' } }, /headers .*"Authorization"/],
  [{ transactions: { begin: 'POST /t' } }, /transactions.header/],
  [{ routes: { ...routes, Book: { path: '/books', fromBody: 'data' } } }, /routes.Book.fromBody .*function/],
  [{ items: 'results' }, /items .*function/],
  [{ timeout: 5 }, /"timeout".*"timeoutMs"/],
])('invalid settings are refused at their line: %j', (options, message) => {
  const line = thisLine() + 1;
  const error = thrownBy(() => httpDriver(model, { url: 'http://localhost', routes, ...options }));
  expect(error).toMatchObject({ line, message: expect.stringMatching(message) });
});
