import type { SendHandle } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { connect, createServer, Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { numberAt } from '../../base/json.js';
import { shellWord } from '../../input/shell-line.js';
import type { DeniedAccess, FileRule, NetworkPolicy } from '../types.js';
import { splice } from './splice.js';

/** The proxy's port on the sandbox's own loopback. It is below the ports that the system assigns. */
const PROXY_PORT = 19_128;
const INSIDE = '/run/runthrough';
/** Linux's flag for opening a path without opening its file. Node does not name it. */
const O_PATH = 0o10000000;
const POLL_MS = 25;

/** Carries one command's allowed connections across the edge of its network namespace. */
export class NetworkBridge {
  /** Shell lines that start the helper in the sandbox, with the files and the variables that it and the command need. */
  readonly setup: string = '';
  readonly files: FileRule[] = [];
  readonly env: NodeJS.ProcessEnv = {};
  /** What the proxy refused. */
  readonly denied: DeniedAccess[] = [];
  private readonly cleanups = new Set<() => void>();
  private isClosed = false;
  private proxy?: Promise<(socket: Socket) => void>;

  /** `hostEnv` may name a proxy that this machine itself must use. */
  constructor(
    private readonly policy: NetworkPolicy,
    private readonly folder: string,
    private readonly hostEnv: NodeJS.ProcessEnv,
  ) {
    const { hosts, ports, serves } = policy;
    const listens = [...ports, ...(hosts.length > 0 ? [PROXY_PORT] : [])];
    if (hosts === 'all' || listens.length + serves.length === 0) return;
    makeFolder(folder);
    this.files = [
      { path: `${INSIDE}/bridge.cjs`, access: 'read', source: join(packageRoot(), 'dist/sandbox-bridge.cjs') },
      { path: `${INSIDE}/ports`, access: 'write', source: folder },
    ];
    const options = JSON.stringify({ listens, serves, folder: `${INSIDE}/ports` });
    const helper = [process.execPath, `${INSIDE}/bridge.cjs`, options];
    this.setup = `[ "$(/usr/bin/env -i NODE_CHANNEL_FD=3 ${helper.map(shellWord).join(' ')} &)" = ready ] || exit 1\n`;
    if (hosts.length > 0) this.env = proxyEnvironment();
  }

  /** Handles a message from the helper: a listener that it hands over, or a port that it serves. */
  onMessage(message: unknown, handle: SendHandle): void {
    const [listens, serves] = [numberAt(message, 'listens'), numberAt(message, 'serves')];
    // If the port cannot be served here, the caller finds that nothing answers there.
    if (this.policy.serves.includes(serves)) this.serve(serves).catch(() => {});
    if (!(handle instanceof Server)) return;
    this.closeWithCommand(handle).on('connection', (inner: Socket) => {
      this.closeWithCommand(inner).allowHalfOpen = true;
      if (listens === PROXY_PORT) this.toProxy(inner).catch(() => inner.destroy());
      else splice(inner, this.closeWithCommand(connect({ port: listens, host: 'localhost', allowHalfOpen: true })));
    });
  }

  close(): void {
    this.isClosed = true;
    for (const cleanup of this.cleanups) cleanup();
  }

  private async toProxy(socket: Socket): Promise<void> {
    const { hosts } = this.policy;
    this.proxy ??= import('./proxy.js').then(({ filteringProxy }) =>
      filteringProxy([hosts].flat(), this.hostEnv, (denial) => this.denied.push(denial)),
    );
    (await this.proxy)(socket);
  }

  /** Listens on this machine's loopback once the command does on its own, so that a probe of the port is accurate. */
  private async serve(port: number): Promise<void> {
    // The command can replace the helper's socket with a link, so the socket is held open and reached through /proc.
    const fd = openSync(join(this.folder, String(port)), O_PATH | constants.O_NOFOLLOW);
    this.cleanups.add(() => closeSync(fd));
    if (!fstatSync(fd).isSocket()) return;
    const open = (): Promise<Socket | undefined> =>
      new Promise((resolve) => {
        const inner = this.closeWithCommand(connect({ path: `/proc/self/fd/${fd}`, allowHalfOpen: true }));
        inner.once('close', () => resolve(undefined));
        inner.once('readable', () => (inner.read(1) ? resolve(inner) : inner.destroy()));
      });
    while (!this.isClosed && !(await open())?.destroy()) await sleep(POLL_MS);
    const server = createServer({ allowHalfOpen: true }, async (outer) => {
      this.closeWithCommand(outer);
      const inner = this.isClosed ? undefined : await open();
      if (inner) splice(outer, inner);
      else outer.destroy();
    });
    if (!this.isClosed) await once(this.closeWithCommand(server).listen(port, '127.0.0.1'), 'listening');
  }

  /** Makes a server or a connection close when the command ends. */
  private closeWithCommand<T extends Server | Socket>(open: T): T {
    const end = (): void => void (open instanceof Server ? open.close() : open.destroy());
    this.cleanups.add(end);
    open.on('error', () => {});
    open.on('close', () => this.cleanups.delete(end));
    return open;
  }
}

function proxyEnvironment(): NodeJS.ProcessEnv {
  const url = `http://127.0.0.1:${PROXY_PORT}`;
  const direct = 'localhost,127.0.0.1,::1';
  const proxies = ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy', 'YARN_HTTPS_PROXY'];
  return {
    ...Object.fromEntries(proxies.map((name) => [name, url])),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: '1',
  };
}
