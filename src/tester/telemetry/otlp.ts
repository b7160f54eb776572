import { connect, type OutgoingHttpHeaders } from 'node:http2';
import { messageOf, RunthroughError } from '../../base/errors.js';
import type { LogRecord } from './log.js';
import { exportRequestOf } from './otlp-message.js';

const DEADLINE_MS = 5000;
const EVERY_MS = 500;
/** A batch stays below the 4 MB that a collector takes by default. */
const MOST = { waiting: 2048, batch: 32, pauseMs: 30_000 };
/** The answers after which OTLP lets a batch be sent again. */
const PASSING = { http: [429, 502, 503, 504], grpc: [1, 4, 10, 11, 14, 15] };

/** The collector will never take these records. */
class Refused extends Error {}

function failure(passing: number[], status: number, words: string): Error {
  return new (passing.includes(status) ? Error : Refused)(`it answered ${words}${status}`);
}

type Send = (url: URL, headers: Record<string, string>, message: Buffer) => Promise<void>;

/** Sends logs to a collector. One that is down or slow is tried again later, and never holds up a request. */
export class Exporter {
  private readonly waiting: LogRecord[] = [];
  private readonly timer = setInterval(() => performance.now() >= this.resumeAt && this.flush(), EVERY_MS).unref();
  private sending?: Promise<void>;
  private pauseMs = 0;
  private resumeAt = 0;

  private constructor(
    private readonly send: (records: LogRecord[]) => Promise<void>,
    private readonly warn: (text: string) => void,
  ) {}

  /** Undefined unless the environment names a collector. */
  static from(env: NodeJS.ProcessEnv, service: string, warn: (text: string) => void): Exporter | undefined {
    const setting = (name: string): string =>
      env[`OTEL_EXPORTER_OTLP_LOGS_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`] || '';
    const endpoint = setting('ENDPOINT');
    if (!endpoint || env.OTEL_LOGS_EXPORTER === 'none' || /^true$/i.test(env.OTEL_SDK_DISABLED ?? '')) return undefined;
    const url = URL.parse(endpoint.includes('://') ? endpoint : `http://${endpoint}`);
    const protocol = setting('PROTOCOL') || 'grpc';
    const send = protocol === 'grpc' ? overGrpc : protocol === 'http/protobuf' ? overHttp : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || !send) {
      const remedy =
        'Set OTEL_EXPORTER_OTLP_ENDPOINT to a URL such as http://collector:4317, and any OTEL_EXPORTER_OTLP_PROTOCOL to grpc or http/protobuf.';
      throw new RunthroughError('usage', `Logs cannot be exported. ${remedy}`);
    }
    if (!env.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT) url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/logs`;
    const headers = Object.fromEntries(pairsIn(setting('HEADERS')).map(([name, value]) => [name.toLowerCase(), value]));
    const resource = {
      'service.name': service,
      ...Object.fromEntries(pairsIn(env.OTEL_RESOURCE_ATTRIBUTES ?? '')),
      ...(env.OTEL_SERVICE_NAME && { 'service.name': env.OTEL_SERVICE_NAME }),
    };
    return new Exporter((records) => send(url, headers, exportRequestOf(resource, records)), warn);
  }

  add(record: LogRecord): void {
    if (this.waiting.length < MOST.waiting) this.waiting.push(record);
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.flush();
  }

  private flush(): Promise<void> {
    this.sending ??= this.drain().finally(() => {
      this.sending = undefined;
    });
    return this.sending;
  }

  private async drain(): Promise<void> {
    try {
      while (this.waiting.length > 0) {
        const batch = this.waiting.slice(0, MOST.batch);
        await this.send(batch);
        this.waiting.splice(0, batch.length);
        this.pauseMs = 0;
      }
    } catch (error) {
      if (error instanceof Refused) this.waiting.length = 0;
      if (this.pauseMs === 0) this.warn(`Logs are not reaching the collector: ${messageOf(error)}`);
      this.pauseMs = Math.min(2 * this.pauseMs || EVERY_MS, MOST.pauseMs);
      this.resumeAt = performance.now() + this.pauseMs;
    }
  }
}

/** From `a=1,b=2`, with percent-encoded values. */
function pairsIn(text: string): [string, string][] {
  const query = text.replaceAll('+', '%2B').replaceAll('&', '%26').replaceAll(',', '&');
  return [...new URLSearchParams(query)].map(([name, value]) => [name.trim(), value.trim()]);
}

const overHttp: Send = async (url, own, body) => {
  const headers = { ...own, 'content-type': 'application/x-protobuf' };
  const request = { method: 'POST', headers, body, signal: AbortSignal.timeout(DEADLINE_MS) };
  const response = await fetch(url, request);
  await response.arrayBuffer();
  if (!response.ok) throw failure(PASSING.http, response.status, '');
};

const overGrpc: Send = (url, own, message) => {
  const session = connect(url.origin);
  const frame = Buffer.alloc(5);
  frame.writeUInt32BE(message.length, 1);
  const path = '/opentelemetry.proto.collector.logs.v1.LogsService/Export';
  const headers: OutgoingHttpHeaders = {
    ...own,
    ':method': 'POST',
    ':path': path,
    'content-type': 'application/grpc',
    te: 'trailers',
  };
  return new Promise<void>((resolve, reject) => {
    session.on('error', reject);
    // With none, the stream broke off, which gRPC counts as UNAVAILABLE.
    let status = 14;
    // A refusal may come as headers alone.
    const note = (received: Record<string, unknown>): void => {
      status = Number(received['grpc-status'] ?? status);
    };
    const stream = session.request(headers, { signal: AbortSignal.timeout(DEADLINE_MS) });
    stream.on('response', note).on('trailers', note).on('error', reject).resume();
    stream.on('close', () =>
      status === 0 ? resolve() : reject(failure(PASSING.grpc, status, 'with the gRPC status ')),
    );
    stream.end(Buffer.concat([frame, message]));
  }).finally(() => session.destroy());
};
