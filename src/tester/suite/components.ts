import { once } from 'node:events';
import { get } from 'node:http';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessResult } from '../../base/process/run.js';
import { urlVariableOf } from '../../base/url-variable.js';
import type { ExecRequest } from '../../sandbox/types.js';
import type { Component } from '../settings.js';

export interface Stoppage {
  component: string;
  /** What happened, with nothing that the component printed. */
  what: string;
  output: string;
}

/** Runs one of a component's commands. It `serves` a port, and may call the others' `ports`. */
export type ComponentRunner = (
  kind: 'prepare' | 'component',
  network: { ports: number[]; serves: number[] },
  request: ExecRequest,
) => Promise<ProcessResult>;

const PREPARE_SECONDS = 900;
const HOST = '127.0.0.1';

/**
 * Starts the components of a checkout on free ports, and gives `work` their URLs. None outlives it. If one does not start,
 * `work` is not called.
 */
export async function withComponents<T>(
  root: string,
  components: readonly Component[],
  run: ComponentRunner,
  work: (urls: Record<string, string>, ports: number[]) => Promise<T>,
): Promise<{ result?: T; stoppages: Stoppage[] }> {
  const ports = await freePorts(components.length);
  const urls = Object.fromEntries(
    components.map(({ name }, at) => [urlVariableOf(name), `http://${HOST}:${ports[at]}`]),
  );
  const stop = new AbortController();
  const running: Promise<ProcessResult>[] = [];
  const stoppages: Stoppage[] = [];

  async function start(component: Component, port: number): Promise<boolean> {
    const { name, prepare, readySeconds } = component;
    const filled = (text: string): string => text.replaceAll('{port}', String(port));
    const own = Object.fromEntries(Object.entries(component.env).map(([key, value]) => [key, filled(value)]));
    const request = {
      cwd: join(root, component.cwd),
      env: { ...urls, PORT: String(port), ...own },
      signal: stop.signal,
    };
    const stopped = (what: string, ended: ProcessResult): false => {
      stoppages.push({
        component: name,
        what: `${what} ${'error' in ended ? ended.error : `exited with ${ended.exit}`}`,
        output: ended.output,
      });
      return false;
    };
    const prepared =
      prepare &&
      (await run(
        'prepare',
        { ports: ports.filter((other) => other !== port), serves: [] },
        { ...request, argv: prepare, timeoutSeconds: PREPARE_SECONDS },
      ));
    if (prepared && !('exit' in prepared && prepared.exit === 0)) return stopped('its prepare command', prepared);

    let hasEnded = false;
    const ending = run(
      'component',
      { ports, serves: [port] },
      { ...request, argv: component.start.map(filled), timeoutSeconds: 86_400 },
    ).then((ended) => {
      hasEnded = !stop.signal.aborted && !stopped('it', ended);
      return ended;
    });
    running.push(ending);
    for (const deadline = performance.now() + readySeconds * 1000; !hasEnded; await sleep(50)) {
      if (await answers(port, component.ready)) return true;
      if (performance.now() < deadline) continue;
      stop.abort();
      const where = component.ready === undefined ? 'listen on PORT' : `answer at ${component.ready}`;
      stoppages.push({
        component: name,
        what: `it did not ${where} within ${readySeconds} s`,
        output: (await ending).output,
      });
      break;
    }
    return false;
  }

  try {
    // In their order, since one may need another in order to start.
    for (const [at, component] of components.entries())
      if (!(await start(component, ports[at] ?? 0))) return { stoppages };
    return { result: await work(urls, ports), stoppages };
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

function answers(port: number, path: string | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (isReady: boolean): void => {
      probe.destroy();
      resolve(isReady);
    };
    const probe =
      path === undefined
        ? connect(port, HOST, () => end(true))
        : get(`http://${HOST}:${port}${path}`, { agent: false }, ({ statusCode = 500 }) => end(statusCode < 300));
    probe.setTimeout(2000, () => end(false));
    probe.on('error', () => end(false));
  });
}
