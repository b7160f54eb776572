// Servers that a test starts for itself, on loopback, and ends when it is over.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { RABBITMQ } from '../../scripts/programs.js';
import { project } from './project.js';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function serving(port, [program, ...args], env) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: 'ignore', detached: true });
  const ended = once(child, 'close');
  onTestFinished(() => {
    process.kill(-child.pid, 'SIGKILL');
    return ended;
  });
  const listens = async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect').finally(() => socket.destroy());
  };
  await vi.waitFor(listens, { timeout: 120_000, interval: 100 });
}

/** Gives its host and port. */
export async function startRegistry() {
  const port = await freePort();
  const place = project();
  place.write('config.yml', {
    version: 0.1,
    storage: { filesystem: { rootdirectory: place.path('images') } },
    http: { addr: `127.0.0.1:${port}` },
  });
  await serving(port, ['docker-registry', 'serve', place.path('config.yml')]);
  return `127.0.0.1:${port}`;
}

/** Gives its URL. */
export async function startBroker() {
  const [port, epmd, distribution] = [await freePort(), await freePort(), await freePort()];
  // Its scripts do not quote paths, and a project's folder has a space in its name.
  const home = mkdtempSync(join(tmpdir(), 'broker-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  writeFileSync(join(home, 'plugins'), '[].');
  await serving(epmd, ['epmd', '-address', '127.0.0.1', '-port', epmd]);
  await serving(port, [RABBITMQ], {
    HOME: home,
    ERL_EPMD_PORT: epmd,
    RABBITMQ_NODENAME: `test${port}@localhost`,
    RABBITMQ_NODE_IP_ADDRESS: '127.0.0.1',
    RABBITMQ_NODE_PORT: port,
    RABBITMQ_DIST_PORT: distribution,
    RABBITMQ_MNESIA_BASE: `${home}/mnesia`,
    RABBITMQ_LOG_BASE: `${home}/log`,
    RABBITMQ_ENABLED_PLUGINS_FILE: `${home}/plugins`,
    RABBITMQ_CONFIG_FILE: `${home}/none`,
    RABBITMQ_CONF_ENV_FILE: `${home}/none`,
  });
  return `amqp://127.0.0.1:${port}`;
}
