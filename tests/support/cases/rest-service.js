import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Serves on loopback until the test ends. `respond` gets `{ method, url, headers, body }`, and may return `[status, body, headers]`. */
export async function serving(respond) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const seen = { method: request.method, url: request.url, headers: request.headers, body: body && JSON.parse(body) };
    requests.push(seen);
    const [status, answer, headers] =
      (await Promise.resolve()
        .then(() => respond(seen, response))
        .catch(() => [500, {}])) ?? [];
    if (status) response.writeHead(status, headers).end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  const lines = (method) => requests.filter((one) => one.method === method).map(({ url }) => url);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, lines, close };
}

/** An ordinary service for people and books, with no transactions or versions. It reuses the ids of deleted rows. */
export function plainRest({ isByKey = false, page = (rows) => [200, rows], isCareless = false } = {}) {
  const tables = { people: new Map(), books: new Map() };
  return ({ method, url, body }) => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    const [, kind, id] = pathname.split('/').map(decodeURIComponent);
    const [table, key] = [tables[kind], kind === 'books' ? 'title' : 'name'];
    const view = (row) =>
      kind === 'books'
        ? row
        : { ...row, books: [...tables.books.values()].filter(({ authors }) => authors.includes(row.id)) };
    if (!table) return [404, { error: 'No such route.' }];
    if (method === 'GET' && id === undefined) return page([...table.values()].map(view), searchParams);
    const old = table.get(id);
    if (id !== undefined && !old) return [404, { error: 'No such row.' }];
    if (method === 'GET') return [200, view(old)];
    if (method === 'DELETE') {
      table.delete(id);
      if (kind === 'people')
        for (const book of tables.books.values()) book.authors = book.authors.filter((one) => one !== old.id);
      return [204, ''];
    }
    const fresh = isByKey ? body[key] : Math.max(0, ...table.keys()) + 1;
    const row = { ...(method === 'PATCH' && old), ...body, id: old?.id ?? fresh, createdAt: 'today' };
    if (!isCareless && kind === 'books' && !Number.isInteger(row.year))
      return [422, { error: 'The year is required.' }];
    if (!isCareless && [...table.values()].some((other) => other !== old && other[key] === row[key])) return [409, {}];
    table.set(String(row.id), row);
    return [old ? 200 : 201, view(row)];
  };
}
