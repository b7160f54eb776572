import { RunthroughError } from '../../base/errors.js';

/** Where and how logs are exported. */
export interface OtlpSettings {
  protocol: 'grpc' | 'http/protobuf';
  url: URL;
  headers: Record<string, string>;
  resource: Record<string, string>;
}

/** Reads the `OTEL_` variables, which the SDK could take only from `process.env`. Undefined if export is off. */
export function readOtlpSettings(env: NodeJS.ProcessEnv, service: string): OtlpSettings | undefined {
  const setting = (name: string): string =>
    env[`OTEL_EXPORTER_OTLP_LOGS_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`] || '';
  const endpoint = setting('ENDPOINT');
  if (!endpoint || env.OTEL_LOGS_EXPORTER === 'none' || /^true$/i.test(env.OTEL_SDK_DISABLED ?? '')) return undefined;
  const url = URL.parse(endpoint.includes('://') ? endpoint : `http://${endpoint}`);
  const protocol = setting('PROTOCOL') || 'grpc';
  if (!url || !/^https?:$/.test(url.protocol) || (protocol !== 'grpc' && protocol !== 'http/protobuf')) {
    const remedy =
      'Set OTEL_EXPORTER_OTLP_ENDPOINT to a URL such as http://collector:4317, and any OTEL_EXPORTER_OTLP_PROTOCOL to grpc or http/protobuf.';
    throw new RunthroughError('usage', `Logs cannot be exported. ${remedy}`);
  }
  if (!env.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT) url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/logs`;
  const resource = { 'service.name': service, ...parsePairs(env.OTEL_RESOURCE_ATTRIBUTES ?? '') };
  if (env.OTEL_SERVICE_NAME) resource['service.name'] = env.OTEL_SERVICE_NAME;
  return { protocol, url, headers: parsePairs(setting('HEADERS')), resource };
}

/** Parses `a=1,b=2`, whose values are percent-encoded. */
function parsePairs(text: string): Record<string, string> {
  const query = text.replaceAll('+', '%2B').replaceAll('&', '%26').replaceAll(',', '&');
  return Object.fromEntries([...new URLSearchParams(query)].map(([name, value]) => [name.trim(), value.trim()]));
}
