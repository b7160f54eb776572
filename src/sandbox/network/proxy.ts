import type { Socket } from 'node:net';
import { RequestError, Server } from 'proxy-chain';
import { isLoopback } from '../../workflow/sandbox.js';
import type { DeniedAccess } from '../types.js';

/** Whether a host matches a name, a `*.` pattern, or either with a port. */
function matchesHost(pattern: string, host: string, port: number): boolean {
  const [name = '', only] = pattern.toLowerCase().split(':');
  const isNamed = name.startsWith('*.') ? host.endsWith(name.slice(1)) : host === name;
  return isNamed && (only === undefined || Number(only) === port);
}

/** An HTTP proxy that reaches only these hosts. It returns a function that handles one connection. */
export function filteringProxy(
  hosts: string[],
  env: NodeJS.ProcessEnv,
  onDenial: (denial: DeniedAccess) => void,
): (socket: Socket) => void {
  const proxy = new Server({
    prepareRequestFunction({ hostname, port, isHttp }) {
      const host = hostname.toLowerCase();
      if (hosts.some((pattern) => matchesHost(pattern, host, port)))
        return { upstreamProxyUrl: upstream(env, host, port, isHttp) };
      onDenial(isLoopback(host) ? { kind: 'port', target: String(port) } : { kind: 'host', target: host });
      throw new RequestError(`The sandbox does not allow ${host}.`, 403);
    },
  });
  return (socket) => void proxy.server.emit('connection', socket);
}

/** The proxy through which this machine itself reaches a host, if any. */
function upstream(env: NodeJS.ProcessEnv, host: string, port: number, isHttp: boolean): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toUpperCase()] || undefined;
  const direct = (variable('no_proxy') ?? '').split(/[\s,]+/).map((name) => name.replace(/^\*?\./, ''));
  if (direct.some((name) => name === '*' || matchesHost(name, host, port) || matchesHost(`*.${name}`, host, port)))
    return undefined;
  const url = variable(isHttp ? 'http_proxy' : 'https_proxy') ?? variable('all_proxy');
  return url && (url.includes('://') ? url : `http://${url}`);
}
