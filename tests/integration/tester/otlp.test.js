import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import grpc from '@grpc/grpc-js';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startLogExport } from '../../../src/tester/telemetry/otlp.ts';
import { readOtlpSettings } from '../../../src/tester/telemetry/otlp-settings.ts';

const attributes = { correlation_id: 'ab'.repeat(16), task_id: 'T-1' };
const record = { time: new Date(1500), level: 'warning', logger: 'steps', body: `é${'x'.repeat(20_000)}`, attributes };
const eventually = (check) => vi.waitFor(check, 60_000);

/** The values of one field of a protobuf message. */
function fields(bytes, number) {
  let at = 0;
  const varint = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * varint());
  const take = (length) => {
    at += length;
    return bytes.subarray(at - length, at);
  };
  const values = [];
  while (at < bytes.length) {
    const tag = varint();
    const value = tag % 8 === 0 ? varint() : take({ 1: 8, 5: 4 }[tag % 8] ?? varint());
    if (tag >> 3 === number) values.push(value);
  }
  return values;
}

/** The records of an `ExportLogsServiceRequest`, by the field numbers of OTLP's logs.proto. */
function decode(request) {
  const first = (bytes, ...path) => path.reduce((inner, number) => fields(inner, number)[0], bytes);
  const pairs = (list) => Object.fromEntries(list.map((pair) => [`${first(pair, 1)}`, `${first(pair, 2, 1)}`]));
  const logs = first(request, 1);
  return fields(logs, 2).flatMap((scoped) =>
    fields(scoped, 2).map((one) => ({
      resource: pairs(fields(first(logs, 1), 1)),
      logger: `${first(scoped, 1, 1)}`,
      nanoseconds: first(one, 1).readBigUInt64LE(),
      severity: [first(one, 2), `${first(one, 3)}`],
      body: `${first(one, 5, 1)}`,
      attributes: pairs(fields(one, 6)),
      traceId: first(one, 9)?.toString('hex'),
    })),
  );
}

/** `take` gets the records of each request with its `x-key` header, and may return an error status. */
function grpcCollector(take, port = 0) {
  const server = new grpc.Server();
  const path = '/opentelemetry.proto.collector.logs.v1.LogsService/Export';
  function Export(call, done) {
    const code = take(call.request, call.metadata.get('x-key')[0]);
    done(code && { code }, {});
  }
  server.addService({ Export: { path, requestDeserialize: decode, responseSerialize: () => Buffer.of() } }, { Export });
  onTestFinished(() => server.forceShutdown());
  return new Promise((resolve) =>
    server.bindAsync(`127.0.0.1:${port}`, grpc.ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
  );
}

async function httpCollector(take, port = 0) {
  const server = createServer(async (request, response) => {
    const status = request.url === '/v1/logs' ? take(decode(await buffer(request)), request.headers['x-key']) : 404;
    response.writeHead(status ?? 200).end();
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server.address().port;
}

async function unusedPort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts an export, and adds `count` records to it. */
async function exporting(port, env, count = 1, added = record) {
  const warnings = [];
  const settings = readOtlpSettings({ OTEL_EXPORTER_OTLP_ENDPOINT: `127.0.0.1:${port}`, ...env }, 'actor');
  const exporter = await startLogExport(settings, (text) => warnings.push(text));
  for (let n = 0; n < count; n++) exporter.add(added);
  return { warnings, close: () => exporter.close().then(() => warnings) };
}

describe.each([
  [
    'grpc, the default',
    undefined,
    grpcCollector,
    { busy: grpc.status.UNAVAILABLE, refused: grpc.status.UNAUTHENTICATED },
  ],
  ['http/protobuf', 'http/protobuf', httpCollector, { busy: 503, refused: 401 }],
])('over %s', (_, OTEL_EXPORTER_OTLP_PROTOCOL, collector, statuses) => {
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL };

  test('records arrive whole, with the configured headers', async () => {
    const received = [];
    const port = await collector((records, key) => void received.push(...records.map((one) => ({ ...one, key }))));
    const { close } = await exporting(port, { ...env, OTEL_EXPORTER_OTLP_HEADERS: 'a=1, X-Key=b+c%3D' }, 40);
    expect(await close()).toEqual([]);
    expect(received).toEqual(
      Array(40).fill({
        key: 'b+c=',
        resource: { 'service.name': 'actor' },
        logger: 'steps',
        nanoseconds: 1_500_000_000n,
        severity: [13, 'WARN'],
        body: record.body,
        attributes,
        traceId: attributes.correlation_id,
      }),
    );
  });

  test('while the collector is down there is one warning, and the records wait for it up to a limit', async () => {
    const port = await unusedPort();
    const { warnings, close } = await exporting(port, env, 3000, { ...record, body: 'x' });
    await eventually(() => expect(warnings).toHaveLength(1));
    const received = [];
    await collector((records) => void received.push(...records), port);
    await eventually(() => expect(received.length).toBeGreaterThan(0));
    expect(await close()).toEqual([expect.stringContaining('ECONNREFUSED')]);
    // The queue, and the batch that was being sent.
    expect(received).toHaveLength(2048 + 32);
  });

  test('closing does not wait for a collector that is down', async () => {
    const { close } = await exporting(await unusedPort(), env, 2000);
    expect(await close()).toEqual([expect.stringContaining('ECONNREFUSED')]);
  });

  test.each([
    ['busy', 2],
    ['refused', 1],
  ])('a batch that is answered as %s is sent %i times', async (status, times) => {
    let sent = 0;
    const { warnings, close } = await exporting(
      await collector(() => (++sent === 1 ? statuses[status] : undefined)),
      env,
    );
    await eventually(() => expect(sent === 2 || warnings.length === 1).toBe(true));
    await close();
    expect(sent).toBe(times);
  });

  test('a collector that refuses every batch gives one warning', async () => {
    let sent = 0;
    const { close } = await exporting(await collector(() => ++sent && statuses.refused), env, 100);
    await eventually(() => expect(sent).toBe(4));
    expect(await close()).toEqual([expect.stringMatching(/UNAUTHENTICATED|Unauthorized/)]);
  });
});

test("the settings for logs come before the general ones, and the resource has the environment's attributes", async () => {
  const received = [];
  const port = await httpCollector(([{ resource }], key) => void received.push({ key, resource }));
  const { close } = await exporting(await unusedPort(), {
    OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: `http://127.0.0.1:${port}/v1/logs`,
    OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: 'http/protobuf',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=all',
    OTEL_EXPORTER_OTLP_LOGS_HEADERS: 'x-key=logs',
    OTEL_RESOURCE_ATTRIBUTES: 'service.name=named,team=a%2Cb',
  });
  await close();
  expect(received).toEqual([{ key: 'logs', resource: { 'service.name': 'named', team: 'a,b' } }]);
});

test('export can be turned off or renamed, and a bad endpoint or protocol is a usage error', () => {
  const read = (env) => readOtlpSettings({ OTEL_EXPORTER_OTLP_ENDPOINT: '127.0.0.1:4317', ...env }, 'actor');
  for (const off of [
    { OTEL_SDK_DISABLED: 'TRUE' },
    { OTEL_LOGS_EXPORTER: 'none' },
    { OTEL_EXPORTER_OTLP_ENDPOINT: '' },
  ])
    expect(read(off)).toBeUndefined();
  const names = { OTEL_SERVICE_NAME: 'first', OTEL_RESOURCE_ATTRIBUTES: 'service.name=second' };
  expect(read(names).resource).toEqual({ 'service.name': 'first' });
  for (const bad of [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' }, { OTEL_EXPORTER_OTLP_ENDPOINT: 'ftp://127.0.0.1' }])
    expect(() => read(bad)).toThrow(expect.objectContaining({ code: 'usage' }));
});

test('a header that gRPC does not allow gives one warning, which does not quote it', async () => {
  const { warnings } = await exporting(await unusedPort(), { OTEL_EXPORTER_OTLP_HEADERS: 'x-key=sésame' }, 0);
  expect(warnings).toEqual([expect.stringContaining('OTEL_EXPORTER_OTLP_HEADERS')]);
  expect(warnings[0]).not.toContain('sésame');
});
