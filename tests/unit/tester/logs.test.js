import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { buffer } from 'node:stream/consumers';
import grpc from '@grpc/grpc-js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KeyedQueue } from '../../../src/tester/server/queue.ts';
import { transcriptOf } from '../../../src/tester/server/transcript.ts';
import { lineOf } from '../../../src/tester/telemetry/log.ts';
import { Exporter } from '../../../src/tester/telemetry/otlp.ts';

const { proto } = createRequire(import.meta.url)(
  '@opentelemetry/otlp-transformer/build/src/generated/root.js',
).opentelemetry;
const Request = proto.collector.logs.v1.ExportLogsServiceRequest;
const decode = (bytes) => Request.toObject(Request.decode(bytes), { longs: String });
const attributes = { correlation_id: 'ab'.repeat(16), task_id: 'T-1' };
const record = { time: new Date(1500), level: 'warning', logger: 'steps', body: `é${'x'.repeat(20_000)}`, attributes };

async function grpcCollector(take) {
  const server = new grpc.Server();
  const path = '/opentelemetry.proto.collector.logs.v1.LogsService/Export';
  server.addService(
    { Export: { path, requestDeserialize: decode, responseSerialize: () => Buffer.of() } },
    { Export: (call, done) => done(take(call.request, call.metadata.get('x-key')[0]), {}) },
  );
  onTestFinished(() => server.forceShutdown());
  return new Promise((resolve) =>
    server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => resolve(port)),
  );
}

async function httpCollector(take) {
  const server = createServer(async (request, response) =>
    response.end(request.url === '/v1/logs' && (take(decode(await buffer(request)), request.headers['x-key']) ?? '')),
  );
  onTestFinished(() => server.close().closeAllConnections());
  return new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(server.address().port)));
}

async function exported(port, env, count = 1) {
  const warnings = [];
  const exporter = Exporter.from({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, ...env }, 'actor', (text) =>
    warnings.push(text),
  );
  for (let n = 0; n < count; n++) exporter.add(record);
  await exporter.close();
  return warnings;
}

test.each([
  [undefined, grpcCollector],
  ['http/protobuf', httpCollector],
])("OpenTelemetry's own decoder reads what is sent as %s", async (protocol, collector) => {
  const received = [];
  const port = await collector((request, key) => void received.push({ ...request.resourceLogs[0], key }));
  expect(
    await exported(
      port,
      { OTEL_EXPORTER_OTLP_PROTOCOL: protocol, OTEL_EXPORTER_OTLP_HEADERS: 'a=1, X-Key=b+c%3D' },
      40,
    ),
  ).toEqual([]);
  const pair = (key, stringValue) => ({ key, value: { stringValue } });
  expect(received.flatMap(({ scopeLogs }) => scopeLogs)).toHaveLength(40);
  expect(received[0]).toMatchObject({ key: 'b+c=', resource: { attributes: [pair('service.name', 'actor')] } });
  expect(received[0].scopeLogs[0]).toMatchObject({
    scope: { name: 'steps' },
    logRecords: [
      {
        timeUnixNano: '1500000000',
        severityNumber: 13,
        body: { stringValue: record.body },
        attributes: Object.entries(attributes).map((one) => pair(...one)),
      },
    ],
  });
});

test('a collector that refuses, or is down, gives one warning', async () => {
  expect(await exported(await grpcCollector(() => ({ code: grpc.status.UNAUTHENTICATED })), {}, 40)).toEqual([
    expect.stringContaining('status 16'),
  ]);
  const gone = createServer();
  const port = await new Promise((resolve) => gone.listen(0, '127.0.0.1', () => resolve(gone.address().port)));
  await new Promise((resolve) => gone.close(resolve));
  expect(await exported(port)).toEqual([expect.stringContaining('ECONNREFUSED')]);
});

test("the settings for logs come before the general ones, and the resource has the environment's attributes", async () => {
  const received = [];
  const port = await httpCollector((request, key) => void received.push({ ...request.resourceLogs[0], key }));
  await exported(port, {
    OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `http://127.0.0.1:${port}/v1/logs`,
    OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: 'http/protobuf',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=all',
    OTEL_EXPORTER_OTLP_LOGS_HEADERS: 'x-key=logs',
    OTEL_RESOURCE_ATTRIBUTES: 'service.name=named,team=a%2Cb',
  });
  const values = ({ resource }) => resource.attributes.map(({ key, value }) => `${key}=${value.stringValue}`);
  expect(received.map((one) => [one.key, ...values(one)])).toEqual([['logs', 'service.name=named', 'team=a,b']]);
  for (const off of [{ OTEL_SDK_DISABLED: 'TRUE' }, { OTEL_LOGS_EXPORTER: 'none' }])
    expect(Exporter.from({ OTEL_EXPORTER_OTLP_ENDPOINT: `127.0.0.1:${port}`, ...off })).toBeUndefined();
});

test.each([
  ['UNAVAILABLE', 2],
  ['INVALID_ARGUMENT', 1],
])('a batch that gets %s at first is sent %i times', async (status, times) => {
  let sent = 0;
  const port = await grpcCollector(() => (++sent === 1 ? { code: grpc.status[status] } : undefined));
  const warn = vi.fn();
  const exporter = Exporter.from({ OTEL_EXPORTER_OTLP_ENDPOINT: `127.0.0.1:${port}` }, 'actor', warn);
  exporter.add(record);
  await vi.waitFor(() => expect(warn).toHaveBeenCalled(), 20_000);
  await exporter.close();
  expect(sent).toBe(times);
});

test('a record is one line, whatever it holds', () => {
  expect(lineOf({ ...record, body: 'a\nb\x1b[2J' })).toBe(
    `1970-01-01T00:00:01.500Z WARNING steps a\\nb [correlation_id=${'ab'.repeat(16)} task_id=T-1]`,
  );
});

test('a transcript line keeps the ends of long values, and stays within its budget', () => {
  const of = (...content) => transcriptOf({ type: 'assistant', message: { content } });
  const long = `${'a'.repeat(9000)}${'b'.repeat(9000)}`;
  const { blocks } = of(
    { type: 'text', text: long },
    { type: 'tool_use', name: 'Write', id: '1', input: { content: long } },
  );
  expect(blocks[0].text).toMatch(/^a{8000} … .* … b{8000}$/);
  expect(blocks[1]).toEqual({
    tool_use: 'Write',
    id: '1',
    input: { content: expect.stringMatching(/^a{2000} … .* … b{2000}$/) },
  });
  expect(of(...Array(5).fill({ type: 'thinking', thinking: long }))).toEqual({
    event: 'assistant',
    over_budget: true,
    clipped: expect.any(String),
  });
});

test('the queue keeps to its width, never runs one key twice at once, and drops a job whose caller left', async () => {
  const queue = new KeyedQueue(2, 3);
  const [begun, ends, left] = [[], {}, new AbortController()];
  const job = (name, key, { signal } = new AbortController()) =>
    queue.run(key, signal, () => new Promise((end) => Object.assign(ends, { [name]: end }) && begun.push(name)));
  const jobs = Promise.allSettled([job('a1', 'a'), job('a2', 'a'), job('b', 'b'), job('c', 'c', left), job('d', 'd')]);
  const after = async (act) => new Promise((resolve) => setImmediate(() => resolve([...begun]), act()));
  expect([await after(() => {}), queue.isFull]).toEqual([['a1', 'b'], true]);
  left.abort();
  expect(await after(ends.b)).toEqual(['a1', 'b', 'd']);
  expect(await after(ends.a1)).toEqual(['a1', 'b', 'd', 'a2']);
  await after(() => [ends.d(), ends.a2()]);
  expect((await jobs).map(({ status }) => status[0]).join('')).toBe('fffrf');
});
