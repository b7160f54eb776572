import type { Agent, Dispatcher } from 'undici';
import { isLoopback } from './is-loopback.js';

/** The proxy through which this machine reaches a host, if the environment names one. */
export function proxyFor(env: NodeJS.ProcessEnv, host: string, port: number, isHttp: boolean): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toUpperCase()] || undefined;
  const direct = (variable('no_proxy') ?? '').split(/[\s,]+/).map((name) => name.replace(/^\*?\./, ''));
  if (direct.some((name) => name === '*' || matchesHost(name, host, port) || matchesHost(`*.${name}`, host, port)))
    return undefined;
  const url = variable(isHttp ? 'http_proxy' : 'https_proxy') ?? variable('all_proxy');
  return url && (url.includes('://') ? url : `http://${url}`);
}

/** Whether a host matches a name, a `*.` pattern, or either with a port. */
export function matchesHost(pattern: string, host: string, port: number): boolean {
  const [name = '', only] = pattern.toLowerCase().split(':');
  const isNamed = name.startsWith('*.') ? host.endsWith(name.slice(1)) : host === name;
  return isNamed && (only === undefined || Number(only) === port);
}

/** A `fetch` that honours `HTTPS_PROXY` and `NO_PROXY`, which Node 20's does not. `direct` applies where there is no proxy. */
export function fetchFrom(env: NodeJS.ProcessEnv, direct?: Agent.Options): typeof fetch {
  const dispatchers = new Map<string | undefined, Dispatcher>();
  return async (input, init) => {
    const { protocol, hostname, port } = new URL(input instanceof Request ? input.url : input);
    const isHttp = protocol === 'http:';
    const proxy = isLoopback(hostname)
      ? undefined
      : proxyFor(env, hostname, Number(port || (isHttp ? 80 : 443)), isHttp);
    if (proxy === undefined && !direct) return fetch(input, init);
    const { default: undici } = await import('undici');
    const dispatcher = dispatchers.get(proxy) ?? (proxy ? new undici.ProxyAgent(proxy) : new undici.Agent(direct));
    dispatchers.set(proxy, dispatcher);
    // Node's own fetch need not accept a dispatcher from another version of the library. The two declare the same types.
    return (undici.fetch as unknown as typeof fetch)(input, Object.assign({ dispatcher }, init));
  };
}
