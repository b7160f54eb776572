import { once } from 'node:events';
import { get } from 'node:http';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessResult } from '../../base/process/run.js';
import { urlVariableOf } from '../../base/url-variable.js';
import type { ExecRequest } from '../../sandbox/types.js';
import type { ComponentConfig } from '../settings.js';

/** A component that did not start, or that ended while it was under test. */
export interface ComponentFailure {
  component: string;
  /** What happened. It quotes nothing that the component printed, so either agent may read it. */
  reason: string;
  output: string;
}

/** Runs one of a component's commands. `serves` lists the ports that it listens on, and `ports` those it may call. */
export type ComponentRunner = (
  kind: 'prepare' | 'component',
  network: { ports: number[]; serves: number[] },
  request: ExecRequest,
) => Promise<ProcessResult>;

const PREPARE_SECONDS = 900;
const HOST = '127.0.0.1';

const describeEnd = (ended: ProcessResult): string => ('error' in ended ? ended.error : `exited with ${ended.exit}`);

/** Starts a checkout's components on free ports, calls `work` with their URLs if all have started, and stops them. */
export async function withComponents<T>(
  root: string,
  components: readonly ComponentConfig[],
  run: ComponentRunner,
  work: (urls: Record<string, string>, ports: number[]) => Promise<T>,
): Promise<{ result?: T; failures: ComponentFailure[] }> {
  const ports = await freePorts(components.length);
  const urls = Object.fromEntries(
    components.map(({ name }, at) => [urlVariableOf(name), `http://${HOST}:${ports[at]}`]),
  );
  const stop = new AbortController();
  const running: Promise<void>[] = [];
  const failures: ComponentFailure[] = [];

  async function start(component: ComponentConfig, port: number): Promise<boolean> {
    const { name, prepare, ready, readySeconds } = component;
    const withPort = (text: string): string => text.replaceAll('{port}', String(port));
    const ownEnv = Object.fromEntries(Object.entries(component.env).map(([key, value]) => [key, withPort(value)]));
    const env = { ...urls, PORT: String(port), ...ownEnv };
    const request = { cwd: join(root, component.cwd), env, signal: stop.signal };
    const fail = (reason: string, { output }: ProcessResult): false => {
      failures.push({ component: name, reason, output });
      return false;
    };
    if (prepare) {
      const network = { ports: ports.filter((other) => other !== port), serves: [] };
      const ended = await run('prepare', network, { ...request, argv: prepare, timeoutSeconds: PREPARE_SECONDS });
      if (!('exit' in ended && ended.exit === 0)) return fail(`its prepare command ${describeEnd(ended)}`, ended);
    }

    let hasEnded = false;
    const argv = component.start.map(withPort);
    const ending = run('component', { ports, serves: [port] }, { ...request, argv, timeoutSeconds: 86_400 });
    running.push(
      ending.then((ended) => {
        hasEnded = !stop.signal.aborted;
        if (hasEnded) fail(`it ${describeEnd(ended)}`, ended);
      }),
    );
    for (const deadline = performance.now() + readySeconds * 1000; !hasEnded; await sleep(50)) {
      if (await isReady(port, ready)) return true;
      if (performance.now() < deadline) continue;
      stop.abort();
      const expected = ready === undefined ? 'listen on PORT' : `answer at ${ready}`;
      return fail(`it did not ${expected} within ${readySeconds} s`, await ending);
    }
    return false;
  }

  try {
    // They start in order, because one may depend on an earlier one.
    for (const [at, component] of components.entries())
      if (!(await start(component, ports[at] ?? 0))) return { failures };
    return { result: await work(urls, ports), failures };
  } finally {
    stop.abort();
    await Promise.all(running);
  }
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, HOST));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

function isReady(port: number, path: string | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (result: boolean): void => {
      probe.destroy();
      resolve(result);
    };
    const probe =
      path === undefined
        ? connect(port, HOST, () => end(true))
        : get(`http://${HOST}:${port}${path}`, { agent: false }, ({ statusCode = 500 }) => end(statusCode < 300));
    probe.setTimeout(2000, () => end(false));
    probe.on('error', () => end(false));
  });
}
