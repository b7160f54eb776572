// PostgREST and Ollama at the HTTP level, written from their documentation.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer as plain } from 'node:http';
import { createServer as secure } from 'node:https';
import { connect, createServer as tcp } from 'node:net';
import { json } from 'node:stream/consumers';
import { TLSSocket } from 'node:tls';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { project } from './project.js';

export async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections?.();
  });
  return server.address().port;
}

/** A private authority, and a certificate for localhost that it signed. */
export function certificates() {
  const place = project({ 'extensions.txt': 'subjectAltName=IP:127.0.0.1,DNS:localhost' });
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes';
  for (const words of [
    `req -x509 ${key} -keyout ca.key -out ca.pem -subj /CN=authority`,
    `req ${key} -keyout own.key -out own.csr -subj /CN=localhost`,
    'x509 -req -in own.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile extensions.txt -out own.pem',
  ]) {
    execFileSync('openssl', words.split(' '), { cwd: place.root, stdio: 'ignore' });
  }
  return { authority: place.read('ca.pem'), key: place.read('own.key'), cert: place.read('own.pem') };
}

const STATUSES = [
  [/^PT(\d+)$/],
  [/^42501$/, 401],
  [/^25006$/, 405],
  [/^(42883|42P01)$/, 404],
  [/^(5[4578]|2[5D]|XX)/, 500],
  [/^/, 400],
];

/**
 * Serves `POST /rpc/NAME` as `sql/rest.sql` has PostgREST configured: in one transaction, read-only unless the function is
 * volatile, it takes the anonymous role, sets the headers, calls the pre-request function, and then the one that was asked for.
 */
export async function postgrest(database, keys) {
  for (const [key, role] of Object.entries(keys))
    await database.run(`insert into runthrough_auth.keys values (sha256('${key}'), '${role}')`);
  const pool = new pg.Pool({
    connectionString: await database.login('alter role $me noinherit; grant rest_gateway to $me'),
  }).on('error', () => {});
  onTestFinished(() => pool.end());
  const { authority, ...tls } = certificates();
  const calls = [];
  const server = secure(tls, async (request, response) => {
    const send = (status, text) =>
      response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(text);
    const [name, body] = [request.url.replace('/rpc/', ''), await json(request)];
    calls.push(name);
    const client = await pool.connect();
    try {
      const { rows } = await client.query(
        `select provolatile, proargnames from pg_proc p join pg_namespace n on n.oid = pronamespace
        where proname = $1 and nspname = $2 and coalesce(proargnames, '{}') @> $3`,
        [name, request.headers['content-profile'] ?? 'runthrough_api', Object.keys(body)],
      );
      if (rows.length === 0)
        return send(
          404,
          JSON.stringify({ code: 'PGRST202', message: `Could not find the function ${name} in the schema cache` }),
        );
      const [{ provolatile, proargnames }] = rows;
      const types = (
        await client.query('select unnest(proargtypes)::regtype::text as type from pg_proc where proname = $1', [name])
      ).rows;
      const columns = Object.keys(body).map((key) => `${key} ${types[proargnames.indexOf(key)].type}`);
      const from = columns.length > 0 ? `json_to_record($1) as given (${columns})` : '(select $1::json) given';
      await client.query(`begin ${provolatile === 'v' ? 'read write' : 'read only'}`);
      await client.query("select set_config('role', 'rest_anonymous', true), set_config('request.headers', $1, true)", [
        JSON.stringify(request.headers),
      ]);
      await client.query('select runthrough_auth.authorize()');
      const args = Object.keys(body).map((key) => `${key} => given.${key}`);
      const result = await client.query(`select to_json(runthrough_api.${name}(${args}))::text as body from ${from}`, [
        JSON.stringify(body),
      ]);
      await client.query('commit');
      return send(200, result.rows[0].body);
    } catch ({ code, message, hint = null, detail = null }) {
      await client.query('rollback');
      const [pattern, status = Number(pattern.exec(code)[1])] = STATUSES.find(([one]) => one.test(code));
      return send(status, JSON.stringify({ code, message, hint, details: detail }));
    } finally {
      client.release();
    }
  });
  return { url: `https://127.0.0.1:${await listening(server)}`, authority, calls };
}

/** Its vectors count hashed words, and mean nothing. `alike` maps a word to a synonym. It refuses a text over `longest`. */
export async function ollama({ dim = 64, alike = {}, longest = Number.POSITIVE_INFINITY } = {}) {
  const [embedded, batches] = [[], []];
  const server = plain(async (request, response) => {
    const { model, input } = await json(request);
    const send = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.url !== '/api/embed') return response.writeHead(404).end('404 page not found');
    if (model !== 'hashing') return send(404, { error: `model "${model}" not found, try pulling it first` });
    if ([input].flat().some(({ length }) => length > longest))
      return send(400, { error: 'the input length exceeds the context length' });
    embedded.push(...[input].flat());
    batches.push([input].flat().length);
    const embeddings = [input].flat().map((text) => {
      const vector = Array(dim).fill(0);
      for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? [])
        vector[
          createHash('md5')
            .update(alike[word] ?? word)
            .digest()
            .readUInt16BE() % dim
        ]++;
      const length = Math.hypot(...vector);
      return vector.map((number) => number / length);
    });
    return send(200, { model, embeddings, total_duration: 1, load_duration: 1, prompt_eval_count: 1 });
  });
  return { url: `http://127.0.0.1:${await listening(server)}`, model: 'hashing', embedded, batches, server };
}

/** A proxy for the PostgreSQL at a URL, which drops every connection that does not begin by asking for TLS. */
export async function tlsOnly({ port, hostname }) {
  const { authority, ...tls } = certificates();
  const proxy = tcp((socket) =>
    socket.once('data', (request) => {
      if (request.length !== 8) return socket.destroy();
      socket.write('S');
      const secured = new TLSSocket(socket, { isServer: true, ...tls }).on('error', () => {});
      secured.once('secure', () => secured.pipe(connect(port, hostname).on('error', () => {})).pipe(secured));
    }),
  );
  return { authority, port: await listening(proxy) };
}
