import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { HTTPException } from 'hono/http-exception';
import * as z from 'zod/mini';
import { claudeCode } from '../../agents/claude-code/adapter.js';
import { agentEnvironment } from '../../agents/environment.js';
import { createAgent } from '../../agents/registry.js';
import { CALLBACK, checkOptions } from '../../base/check-arguments.js';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { Logger, lineOf } from '../telemetry/log.js';
import { startLogExport } from '../telemetry/otlp.js';
import { readOtlpSettings } from '../telemetry/otlp-settings.js';
import { sandboxAt } from './agent/clone-shell.js';
import { cardErrors, renderCards } from './cards.js';
import { readConfig } from './config.js';
import { createApp } from './http.js';
import { withoutOwnLogins } from './job.js';
import { actorOf, taskSlugOf } from './names.js';
import { propose } from './propose.js';
import { KeyedQueue } from './queue.js';
import { readSidecar } from './sidecar.js';
import { testTask } from './test-task.js';

/** The options of `serveTester`. */
export interface ServeOptions {
  /** The folder of the sidecar. */
  folder: string;
  /** Default: `PORT`, or 8080. With 0, a free one. */
  port?: number;
  /** Default: 127.0.0.1. */
  host?: string;
  /** Claude Code's executable, if it is not on PATH. */
  agentPath?: string;
  model?: string;
  env?: NodeJS.ProcessEnv;
  /** Gets each line of the log. */
  print(line: string): void;
}

/** A tester server that is listening. */
export interface TesterServer {
  port: number;
  /** Aborts the requests in progress, and waits until their agents have ended and their clones are removed. */
  close(): Promise<void>;
}

/** Starts the tester's HTTP server. Throws RunthroughError if the configuration is invalid. */
export async function serveTester(options: ServeOptions): Promise<TesterServer> {
  checkOptions(
    options,
    {
      folder: z.string(),
      port: z.unknown(),
      host: z.string(),
      agentPath: z.string(),
      model: z.string(),
      env: z.unknown(),
      print: CALLBACK,
    },
    ['folder', 'print'],
  );
  const { folder, env = process.env, print } = options;
  const sidecar = readSidecar(resolve(folder));
  const config = readConfig(env);
  const port = parsePort(options.port ?? (env.PORT || 8080));
  const errors = cardErrors(sidecar.capability, sidecar.folder);
  if (errors?.length) throw new RunthroughError('invalid', errors.join('\n'));
  const agent = await createAgent(claudeCode, {
    path: options.agentPath,
    model: options.model,
    env: agentEnvironment(withoutOwnLogins(env), []),
  });
  const whyNoSandbox = await sandboxAt(sidecar.folder, env)
    .check()
    .then(() => undefined, messageOf);
  const actor = actorOf(sidecar.capability).name;

  const printed = new Logger((record) => print(lineOf(record)), config.mask);
  const otlp = readOtlpSettings(env, actor);
  const exporter = otlp && (await startLogExport(otlp, (error) => printed.event('warning', 'log-export', { error })));
  const log = new Logger((record) => {
    print(lineOf(record));
    exporter?.add(record);
  }, config.mask);

  const shared = { sidecar, config, agent, hasSandbox: whyNoSandbox === undefined };
  const stopping = new AbortController();
  const queue = new KeyedQueue(config.limits.MAX_CONCURRENCY, config.limits.MAX_WAITING);
  const app = createApp(shared, log, (route, payload, log, callerSignal) => {
    const message = `${config.limits.MAX_WAITING} requests are already waiting. Try again later, or raise MAX_CONCURRENCY.`;
    if (queue.isFull) throw new HTTPException(503, { message });
    const signal = AbortSignal.any([callerSignal, stopping.signal]);
    // Task ids that differ only in case would share an image tag, so they take turns. Proposals share nothing.
    return queue.run(route === 'test-task' ? taskSlugOf(payload.task_id) : {}, signal, () => {
      const job = { ...shared, log, signal, folder: temporaryFolder('tester') };
      const work = route === 'test-task' ? testTask : propose;
      return log.step<object>(route, {}, () => work(job, payload)).finally(() => removeFolder(job.folder));
    });
  });
  // `hostname` lets a request have no Host header, as HTTP/1.0 allows.
  const listener = getRequestListener(app.fetch, { hostname: 'localhost', overrideGlobalObjects: false });
  const inProgress = new Set<Promise<void>>();
  const server = createServer({ requestTimeout: 60_000 }, (request, response) => {
    const handled = listener(request, response).finally(() => inProgress.delete(handled));
    inProgress.add(handled);
  });
  await once(server.listen(port, options.host ?? '127.0.0.1'), 'listening').catch((error) => {
    const message = `The server cannot listen on port ${port}. Give another with --port. (${messageOf(error)})`;
    throw new RunthroughError('usage', message);
  });

  const hasOwnCards = cardErrors !== undefined;
  const cards = hasOwnCards ? sidecar.folder : temporaryFolder('cards');
  if (!hasOwnCards) renderCards(sidecar.capability, cards);
  const warnings = config.registry ? [] : ['IMAGE_REGISTRY is not set, so test-task will fail.'];
  if (whyNoSandbox)
    warnings.push(`The agent gets no shell, and cannot collect its tests. ${whyNoSandbox.split(/(?<=\.) /)[0]}`);
  for (const warning of [...sidecar.warnings, ...warnings]) log.event('warning', 'configuration', { warning });
  const bound = (server.address() as AddressInfo).port;
  log.event('info', 'listening', { port: bound, actor, cards });
  return {
    port: bound,
    async close() {
      server.close();
      stopping.abort(new Error('The server is stopping.'));
      await Promise.all(inProgress);
      if (!hasOwnCards) removeFolder(cards);
      await exporter?.close();
      server.closeAllConnections();
    },
  };
}

function parsePort(given: string | number): number {
  if (/^\d{1,5}$/.test(String(given)) && Number(given) < 65_536) return Number(given);
  throw new RunthroughError('usage', `The port must be a number up to 65535, not "${given}". Check PORT and --port.`);
}
