import type { LogRecord } from './log.js';

/** OTLP's `ExportLogsServiceRequest` in protobuf. OpenTelemetry's own exporter would add 40 MB to the install for this. */

const SEVERITY = { info: 9, warning: 13, error: 17 };

function varint(value: number): Buffer {
  const bytes: number[] = [];
  for (let rest = value; rest > 0 || bytes.length === 0; rest >>>= 7)
    bytes.push((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
  return Buffer.from(bytes);
}

/** A field that holds text, bytes or a message. */
function holding(number: number, ...parts: (Buffer | string)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint((number << 3) | 2), varint(content.length), content]);
}

function time(number: number, at: Date): Buffer {
  const bytes = Buffer.alloc(9, (number << 3) | 1);
  bytes.writeBigUInt64LE(BigInt(at.getTime()) * 1_000_000n, 1);
  return bytes;
}

const attribute = (number: number, [name, value]: [string, string]): Buffer =>
  holding(number, holding(1, name), holding(2, holding(1, value)));

function scoped({ time: at, level, logger, body, attributes }: LogRecord): Buffer {
  const trace = attributes.correlation_id;
  const record = holding(
    2,
    time(1, at),
    Buffer.of(2 << 3, SEVERITY[level]),
    holding(3, level === 'warning' ? 'WARN' : level.toUpperCase()),
    holding(5, holding(1, body)),
    ...Object.entries(attributes).map((entry) => attribute(6, entry)),
    ...(trace ? [holding(9, Buffer.from(trace, 'hex'))] : []),
    time(11, at),
  );
  return holding(2, holding(1, holding(1, logger)), record);
}

export function exportRequestOf(resource: Record<string, string>, records: readonly LogRecord[]): Buffer {
  return holding(
    1,
    holding(1, ...Object.entries(resource).map((entry) => attribute(1, entry))),
    ...records.map(scoped),
  );
}
