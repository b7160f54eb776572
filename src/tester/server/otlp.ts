import { connect, type OutgoingHttpHeaders } from 'node:http2';
import { messageOf, RunthroughError } from '../../base/errors.js';
import type { LogRecord } from './log.js';
import { exportRequestOf } from './otlp-message.js';

const DEADLINE_MS = 5000;
const EVERY_MS = 500;
/** A batch stays below the 4 MB that a collector takes by default. */
const MOST = { waiting: 2048, batch: 32 };

type Send = (url: URL, headers: Record<string, string>, message: Buffer) => Promise<void>;

/** Sends logs to a collector. One that is down or slow loses them, and never holds up a request. */
export class Exporter {
  private readonly waiting: LogRecord[] = [];
  private readonly timer = setInterval(() => void this.flush(), EVERY_MS).unref();
  private sending?: Promise<void>;
  private isFailing = false;

  private constructor(
    private readonly send: (records: LogRecord[]) => Promise<void>,
    private readonly warn: (text: string) => void,
  ) {}

  /** Undefined without `OTEL_EXPORTER_OTLP_ENDPOINT`. */
  static from(env: NodeJS.ProcessEnv, service: string, warn: (text: string) => void): Exporter | undefined {
    const { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_HEADERS: pairs = '' } = env;
    if (!endpoint) return undefined;
    const url = URL.parse(endpoint.includes('://') ? endpoint : `http://${endpoint}`);
    const protocol = env.OTEL_EXPORTER_OTLP_PROTOCOL || 'grpc';
    const send = protocol === 'grpc' ? overGrpc : protocol === 'http/protobuf' ? overHttp : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || !send) {
      const remedy =
        'Set OTEL_EXPORTER_OTLP_ENDPOINT to a URL such as http://collector:4317, and any OTEL_EXPORTER_OTLP_PROTOCOL to grpc or http/protobuf.';
      throw new RunthroughError('usage', `Logs cannot be exported. ${remedy}`);
    }
    const entries = [...new URLSearchParams(pairs.replaceAll('+', '%2B').replaceAll('&', '%26').replaceAll(',', '&'))];
    const headers = Object.fromEntries(entries.map(([name, value]) => [name.trim().toLowerCase(), value.trim()]));
    return new Exporter(
      (records) => send(url, headers, exportRequestOf(env.OTEL_SERVICE_NAME || service, records)),
      warn,
    );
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
        await this.send(this.waiting.splice(0, MOST.batch));
        this.isFailing = false;
      }
    } catch (error) {
      this.waiting.length = 0;
      if (!this.isFailing) this.warn(`Logs are not reaching the collector, and are only printed: ${messageOf(error)}`);
      this.isFailing = true;
    }
  }
}

const overHttp: Send = async (url, own, body) => {
  const headers = { ...own, 'content-type': 'application/x-protobuf' };
  const request = { method: 'POST', headers, body, signal: AbortSignal.timeout(DEADLINE_MS) };
  const response = await fetch(`${url.href.replace(/\/$/, '')}/v1/logs`, request);
  await response.arrayBuffer();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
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
    let status: unknown;
    // A refusal may come as headers alone.
    const note = (received: Record<string, unknown>): void => {
      status = received['grpc-status'] ?? status;
    };
    const stream = session.request(headers, { signal: AbortSignal.timeout(DEADLINE_MS) });
    stream.on('response', note).on('trailers', note).on('error', reject).resume();
    stream.on('close', () =>
      status === '0' ? resolve() : reject(new Error(`it answered with the gRPC status ${status}`)),
    );
    stream.end(Buffer.concat([frame, message]));
  }).finally(() => session.destroy());
};
