import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveTester } from '../../../src/tester/index.ts';
import { ENV, project, ROOT } from '../../support/project.js';
import { SIDECAR } from '../../support/tester.js';

const TASK = { task_id: 'T-1', title: 'Read widgets', definition_of_done: [], components: ['backend'] };
const eventually = (check) => vi.waitFor(check, 30_000);

/** Its git hangs, so that a valid request stays in its first step and no agent is needed. */
function actor() {
  const place = project({
    'actor-agentic-context.yaml': SIDECAR,
    'bin/fake-agent': '#!/bin/sh\necho 99.0.0\n',
    'bin/git': '#!/bin/sh\nexec sleep 600\n',
  });
  for (const name of ['fake-agent', 'git']) chmodSync(place.path(`bin/${name}`), 0o755);
  const env = { PATH: `${place.path('bin')}:${ENV.PATH}`, GITHUB_TOKEN: 'dummy', GIT_BASE_URL: 'file:///none' };
  return { place, env };
}

async function serve(more) {
  const { place, env } = actor();
  const lines = [];
  const server = await serveTester({
    folder: place.root,
    port: 0,
    agentPath: place.path('bin/fake-agent'),
    env: { ...env, ...more },
    print: (line) => lines.push(line),
  });
  onTestFinished(() => server.close());
  return {
    server,
    logged: (part) => lines.filter((line) => line.includes(part)),
    post: (path, { headers, ...init } = {}) =>
      fetch(`http://127.0.0.1:${server.port}${path}`, {
        method: 'POST',
        body: JSON.stringify({ payload: TASK }),
        headers: { 'content-type': 'application/json', ...headers },
        ...init,
      }),
  };
}

test('a route is matched by its exact method and path', async () => {
  const { server } = await serve();
  async function statusOf(request) {
    const socket = connect(server.port, '127.0.0.1');
    socket.write(`${request} HTTP/1.0\r\n\r\n`);
    return Number((await text(socket)).split(' ')[1]);
  }
  const statuses = {
    'GET /health': 200,
    'HEAD /health': 404,
    'POST /health': 404,
    'GET /health?x': 404,
    'GET /test-task': 404,
    'PUT /test-task': 404,
    'POST /test-task': 400,
    'POST /test-task/': 404,
    'POST /test-task?x': 404,
    'POST /test%2Dtask': 404,
    'POST /constructor': 404,
  };
  for (const [request, status] of Object.entries(statuses)) expect(await statusOf(request), request).toBe(status);
});

test('each refused POST gets its status and a JSON error, and is logged once', async () => {
  const { post, logged } = await serve({ TESTER_TOKEN: 'open-sesame', MAX_BODY_BYTES: '200' });
  const authorization = 'Bearer open-sesame';
  const stream = ReadableStream.from([Buffer.alloc(150), Buffer.alloc(150)]);
  const responses = [
    await post('/test-task', { headers: { authorization, origin: 'null' } }),
    await post('/test-task'),
    await post('/other'),
    await post('/other?a b', { headers: { authorization } }),
    await post('/test-task', { headers: { authorization, 'content-type': 'text/plain' } }),
    await post('/test-task', { headers: { authorization }, body: ' '.repeat(201) }),
    await post('/test-task', { headers: { authorization }, body: stream, duplex: 'half' }),
    await post('/propose-acceptance', { headers: { authorization }, body: '{"payload": {"open-sesame": 1}}' }),
  ];
  expect(responses.map(({ status }) => status)).toEqual([403, 401, 401, 404, 415, 413, 413, 400]);
  expect(responses[1].headers.get('www-authenticate')).toBe('Bearer');
  for (const { headers } of responses)
    expect([headers.get('content-type'), headers.get('connection')]).toEqual(['application/json', 'close']);
  const bodies = await Promise.all(responses.map((response) => response.json()));
  expect(bodies).toEqual(Array(8).fill({ error: expect.not.stringContaining('open-sesame') }));
  expect(bodies[3].error).toBe('no route /other?a%20b');
  expect(logged('do_POST').map((line) => /INFO .* do_POST (.*) \[correlation_id=\w{32}\]$/.exec(line)[1])).toEqual([
    ...Array(2).fill('door=test-task verb=request outcome=bad-request'),
    'door=other verb=- outcome=bad-request',
    'door=other_a_20b verb=- outcome=no-route',
    ...Array(3).fill('door=test-task verb=request outcome=bad-request'),
    'door=propose-acceptance verb=query outcome=bad-request',
  ]);
  expect(logged('"request-failed"')).toEqual(Array(7).fill(expect.stringContaining(' WARNING ')));
});

test('a full queue answers 503, a caller that leaves frees its place, and closing answers the rest', async () => {
  const { server, post, logged } = await serve({ MAX_CONCURRENCY: '1', MAX_WAITING: '1' });
  const leaving = new AbortController();
  const traceparent = `00-${'5e'.repeat(16)}-${'1'.repeat(16)}-01`;
  post('/propose-acceptance', { signal: leaving.signal, headers: { traceparent } }).catch(() => {});
  await eventually(() => expect(logged('"clone","phase":"start"')).toHaveLength(1));
  const others = [post('/propose-acceptance'), post('/propose-acceptance')];
  const refused = await Promise.race(others);
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '60']);

  leaving.abort();
  await eventually(() => expect(logged('"clone","phase":"start"')).toHaveLength(2));
  await server.close();
  const stopped = (await Promise.all(others)).find((response) => response !== refused);
  expect([stopped.status, await stopped.json()]).toEqual([400, { error: expect.stringContaining('stopping') }]);
  expect(logged('do_POST')).toEqual(Array(3).fill(expect.stringMatching(/ ERROR .*outcome=error .*task_id=T-1/)));
  expect(logged('do_POST')[1]).toContain(`correlation_id=${'5e'.repeat(16)}`);
});

test.each([
  ['with', () => true, 'ECONNREFUSED'],
  ['without', (name) => !['@opentelemetry', '@grpc'].includes(name), '--include=optional'],
])('%s the optional packages, a collector that is down costs one warning and no request', async (_, isKept, cause) => {
  const { place, env } = actor();
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), place.path(`copy/${name}`), { recursive: true });
  mkdirSync(place.path('copy/node_modules'));
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter(isKept))
    symlinkSync(join(ROOT, 'node_modules', name), place.path(`copy/node_modules/${name}`));
  const { server } = await serve();
  await server.close();
  const child = spawn(process.execPath, ['copy/dist/cli.cjs', 'tester', 'serve', '--agent-path', 'bin/fake-agent'], {
    cwd: place.root,
    env: { ...env, PORT: '0', OTEL_EXPORTER_OTLP_ENDPOINT: `127.0.0.1:${server.port}` },
  });
  onTestFinished(() => void child.kill());
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  const [, port] = await eventually(() => /"listening","port":(\d+)/.exec(output).slice());
  await eventually(() => expect(output).toContain('"log-export"'));
  expect((await fetch(`http://127.0.0.1:${port}/other`, { method: 'POST' })).status).toBe(404);
  child.kill();
  expect(await once(child, 'close')).toEqual([0, null]);
  expect(output).toContain('outcome=no-route');
  expect(output.match(/.*"log-export".*/g)).toEqual([expect.stringContaining(cause)]);
});
