import type { Socket } from 'node:net';
import { RequestError, Server } from 'proxy-chain';
import { matchesHost, proxyFor } from '../../base/http/proxied-fetch.js';
import { isThisMachine } from '../../workflow/sandbox.js';
import type { DeniedAccess } from '../types.js';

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
        return { upstreamProxyUrl: proxyFor(env, host, port, isHttp) };
      onDenial(isThisMachine(host) ? { kind: 'port', target: String(port) } : { kind: 'host', target: host });
      throw new RequestError(`The sandbox does not allow ${host}.`, 403);
    },
  });
  return (socket) => void proxy.server.emit('connection', socket);
}
