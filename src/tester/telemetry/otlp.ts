import { setTimeout as sleep } from 'node:timers/promises';
import type { LogRecordExporter, ReadWriteLogRecord } from '@opentelemetry/sdk-logs';
import { messageOf } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { field } from '../../base/json.js';
import { lazyRequire } from '../../base/lazy-require.js';
import type { TesterLogRecord } from './log.js';
import type { OtlpSettings } from './otlp-settings.js';

/** Sends log records to a collector in the background, so that `add` never waits. */
interface LogExport {
  add(record: TesterLogRecord): void;
  /** Sends what is still queued, and gives up at the first failure. */
  close(): Promise<void>;
}

const sdk = lazyRequire<typeof import('./sdk.js')>(`${packageRoot()}/dist/opentelemetry.cjs`);
const SEVERITY = { info: [9, 'INFO'], warning: [13, 'WARN'], error: [17, 'ERROR'] } as const;
/** A batch stays below a collector's default limit of 4 MB. It has no timeout, because it waits out an outage. */
const BATCHING = { maxQueueSize: 2048, maxExportBatchSize: 32, exportTimeoutMillis: 2 ** 31 - 1 };
const EXPORT_FAILED = 1;
const RETRYABLE_GRPC_CODES = [1, 4, 10, 11, 14, 15];

/** Loads OpenTelemetry's SDK and starts to export. If that fails, it warns and returns undefined. */
export async function startLogExport(
  settings: OtlpSettings,
  warn: (text: string) => void,
): Promise<LogExport | undefined> {
  try {
    const { BatchLogRecordProcessor, LoggerProvider, resourceFromAttributes } = sdk();
    const closing = new AbortController();
    const exporter = withRetries(await createExporter(settings), closing.signal, warn);
    const batcher = new BatchLogRecordProcessor({ ...BATCHING, exporter });
    const traceIds = { onEmit: setTraceId, async forceFlush() {}, async shutdown() {} };
    const resource = resourceFromAttributes(settings.resource);
    const provider = new LoggerProvider({ resource, processors: [traceIds, batcher] });
    return {
      add({ time, level, logger, body, attributes }) {
        const [severityNumber, severityText] = SEVERITY[level];
        provider.getLogger(logger).emit({ timestamp: time, severityNumber, severityText, body, attributes });
      },
      close() {
        closing.abort();
        return provider.shutdown();
      },
    };
  } catch (error) {
    // gRPC's error for a bad header is not quoted, because it contains the header's value.
    const remedy = /MODULE_NOT_FOUND$/.test(String(field(error, 'code')))
      ? `gRPC is not installed. Reinstall Runthrough with --include=optional, or use http/protobuf. (${messageOf(error)})`
      : 'The exporter could not start. Check OTEL_EXPORTER_OTLP_HEADERS for a character that is not allowed.';
    warn(`Logs are printed, but not exported. ${remedy}`);
    return undefined;
  }
}

async function createExporter({ protocol, url, headers }: OtlpSettings): Promise<LogRecordExporter> {
  const timeoutMillis = 5000;
  const { GrpcLogExporter, HttpLogExporter } = sdk();
  if (protocol === 'http/protobuf') return new HttpLogExporter({ url: url.href, headers, timeoutMillis });
  const { credentials, Metadata } = await import('@grpc/grpc-js');
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
  // Given an http: URL, the exporter would drop port 80 and connect to 443.
  const plain = { url: `grpc://${url.hostname}:${url.port || 80}`, credentials: credentials.createInsecure() };
  return new GrpcLogExporter({ ...(url.protocol === 'http:' ? plain : { url: url.origin }), metadata, timeoutMillis });
}

/** The SDK takes a trace id only from a span, and the server has none. */
function setTraceId(record: ReadWriteLogRecord): void {
  record.spanContext = { traceId: String(record.attributes.correlation_id ?? ''), spanId: '', traceFlags: 0 };
}

/** The SDK silently drops a batch that fails. This retries it while later records queue up, and warns once per outage. */
function withRetries(
  exporter: LogRecordExporter,
  closing: AbortSignal,
  warn: (text: string) => void,
): LogRecordExporter {
  let pauseMs = 0;
  let hasGivenUp = false;
  const send: LogRecordExporter['export'] = (batch, done) => {
    if (hasGivenUp) return done({ code: EXPORT_FAILED });
    exporter.export(batch, async (result) => {
      if (!result.error) {
        pauseMs = 0;
        return done(result);
      }
      // Only a gRPC status, or an HTTP status that must not be retried, is given as a numeric code.
      const code = field(result.error, 'code');
      if (pauseMs === 0) warn(`Logs are not reaching the collector: ${result.error.message || code}`);
      pauseMs = Math.min(2 * pauseMs || 500, 30_000);
      hasGivenUp = closing.aborted;
      if (hasGivenUp || (typeof code === 'number' && !RETRYABLE_GRPC_CODES.includes(code))) return done(result);
      await sleep(pauseMs, undefined, { signal: closing }).catch(() => {});
      send(batch, done);
    });
  };
  return { export: send, forceFlush: () => exporter.forceFlush(), shutdown: () => exporter.shutdown() };
}
