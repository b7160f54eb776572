import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { claudeCode } from '../../agents/claude-code/adapter.js';
import { agentEnvironment } from '../../agents/environment.js';
import { agentOf } from '../../agents/registry.js';
import type { Agent } from '../../agents/types.js';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { requireOptions } from '../../base/form.js';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { Log, type LogRecord, lineOf } from '../telemetry/log.js';
import { Exporter } from '../telemetry/otlp.js';
import { cardFaults, renderCards } from './cards.js';
import { readConfig } from './config.js';
import { HttpError, listenerOf, type Opener } from './http.js';
import { type Job, withoutOwnSecrets } from './job.js';
import { actorOf, taskSlugOf } from './names.js';
import { readPayload } from './payloads.js';
import { propose } from './propose.js';
import { Queue } from './queue.js';
import { readSidecar, type Sidecar } from './sidecar.js';
import { testTask } from './test-task.js';

export interface ServeOptions {
  /** The folder of the sidecar. */
  folder: string;
  /** Default: `PORT`, or 8080. With 0, a free one. */
  port?: number;
  /** Default: 127.0.0.1. */
  host?: string;
  /** Claude Code's file, if it is not on PATH, and its model. */
  agentPath?: string;
  model?: string;
  env?: NodeJS.ProcessEnv;
  /** Gets each line of the log. */
  print(line: string): void;
}

export interface TesterServer {
  port: number;
  /** Ends the requests at work, with their agents and clones. */
  close(): Promise<void>;
}

/** Throws RunthroughError for a configuration that could serve nothing. */
export async function serveTester(options: ServeOptions): Promise<TesterServer> {
  requireOptions(options, {
    folder: 'text',
    port: 'unchecked',
    host: 'text?',
    agentPath: 'text?',
    model: 'text?',
    env: 'unchecked',
    print: 'function',
  });
  const { folder, env = process.env, print } = options;
  const sidecar = readSidecar(resolve(folder));
  const config = readConfig(env);
  const port = portOf(options.port ?? (env.PORT || 8080));
  const faults = cardFaults(sidecar.capability, sidecar.folder);
  if (faults?.length) throw new RunthroughError('invalid', faults.join('\n'));
  const agent = await agentOf(claudeCode, {
    path: options.agentPath,
    model: options.model,
    env: environmentOfAgent(env),
  });

  const printed = new Log((record) => print(lineOf(record)), config.mask);
  const exporter = Exporter.from(env, actorOf(sidecar.capability).name, (text) =>
    printed.event('warning', 'log-export', { error: text }),
  );
  const sink = (record: LogRecord): void => {
    print(lineOf(record));
    exporter?.add(record);
  };
  const log = new Log(sink, config.mask);
  const stopping = new AbortController();
  const answering = new Set<Promise<void>>();
  const listener = listenerOf(config, log, openerOf({ sidecar, config, agent }), stopping.signal);
  const server = createServer({ requestTimeout: 60_000 }, (request, response) => {
    const answer = listener(request, response).finally(() => answering.delete(answer));
    answering.add(answer);
  });
  await once(server.listen(port, options.host ?? '127.0.0.1'), 'listening').catch((error) => {
    throw new RunthroughError(
      'usage',
      `The server cannot listen on port ${port}. Give another with --port. (${messageOf(error)})`,
    );
  });

  const cards = faults ? sidecar.folder : temporaryFolder('cards');
  if (!faults) renderCards(sidecar.capability, cards);
  const warnings = [
    ...sidecar.warnings,
    ...(config.registry ? [] : ['IMAGE_REGISTRY is not set, so test-task will fail.']),
  ];
  for (const warning of warnings) log.event('warning', 'configuration', { warning });
  const bound = (server.address() as AddressInfo).port;
  log.event('info', 'listening', { port: bound, actor: actorOf(sidecar.capability).name, cards });
  return {
    port: bound,
    async close() {
      server.close();
      stopping.abort(new Error('The server is stopping.'));
      await Promise.all(answering);
      if (!faults) removeFolder(cards);
      await exporter?.close();
      server.closeAllConnections();
    },
  };
}

function portOf(given: string | number): number {
  if (/^\d{1,5}$/.test(String(given)) && Number(given) < 65_536) return Number(given);
  throw new RunthroughError('usage', `The port must be a number up to 65535, not "${given}". Check PORT and --port.`);
}

/** It keeps the model's login, and has nothing that leads to git's or the registry's. */
function environmentOfAgent(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(agentEnvironment(withoutOwnSecrets(env), []));
  return Object.fromEntries(kept.filter(([name]) => !/DOCKER|REGISTRY|BUILDKIT|^SSH_/.test(name)));
}

function openerOf(shared: { sidecar: Sidecar; config: Job['config']; agent: Agent }): Opener {
  const { MAX_CONCURRENCY, MAX_WAITING } = shared.config.limits;
  const queue = new Queue(MAX_CONCURRENCY, MAX_WAITING);
  return (door, written) => {
    const payload = readPayload(door, written, shared.sidecar);
    return {
      task: payload.task_id,
      answer(log, signal) {
        if (queue.isFull)
          throw new HttpError(
            503,
            `${MAX_WAITING} requests are already waiting. Try again later, or raise MAX_CONCURRENCY.`,
          );
        // Two ids that differ only in case would share an image's tag. Proposals share nothing.
        return queue.run(door === 'test-task' ? taskSlugOf(payload.task_id) : {}, signal, async () => {
          const job = { ...shared, log, signal, folder: temporaryFolder('tester') };
          try {
            return await log.step<object>(door, {}, () =>
              door === 'test-task' ? testTask(job, payload) : propose(job, payload),
            );
          } finally {
            removeFolder(job.folder);
          }
        });
      },
    };
  };
}
