import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { CLI, ENV, project, ROOT } from './project.js';

const NOBODY = 65_534;
export const USERS = process.getuid?.() === 0 ? ['root', 'an ordinary user'] : ['an ordinary user'];

/**
 * A committed project with a run `r` and a home of its own, and an agent that works on it over MCP.
 * As root it can be an ordinary user's, who then finds this package at a path that anyone can read.
 */
export async function agentAt(
  workflow,
  { user, files, ignored, home: homeFiles, env: more, start = [], prepare } = {},
) {
  const place = project({
    'workflow.yaml': { schema_version: 1, ...workflow },
    '.gitignore': 'node_modules/\n.env*\nout/\n',
    ...files,
  }).commit();
  for (const [name, content] of Object.entries(ignored ?? {})) place.write(name, content);
  const home = project({ '.npmrc': 'update-notifier=false\n', ...homeFiles });
  await prepare?.(place, home);
  const env = {
    ...ENV,
    XDG_STATE_HOME: '',
    XDG_CACHE_HOME: '',
    HOME: home.root,
    ...(typeof more === 'function' ? more(home, place) : more),
  };
  let command = [process.execPath, CLI];
  if (user === 'an ordinary user' && process.getuid() === 0) {
    const { root: mount } = project();
    chmodSync(mount, 0o755);
    execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, place.root, home.root]);
    const script = `mount --bind "$0" "$1" && shift && exec setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups "$@"`;
    command = ['unshare', '--mount', 'sh', '-c', script, ROOT, mount, process.execPath, `${mount}/dist/cli.cjs`];
  }
  const cli = (words, extra) => {
    const args = [...command.slice(1), ...(typeof words === 'string' ? words.split(' ') : words)];
    const { status, stdout, stderr } = spawnSync(command[0], args, {
      cwd: place.root,
      env: { ...env, ...extra },
      encoding: 'utf8',
    });
    return { status, stdout, all: stdout + stderr };
  };
  const started = cli(['start', '.', 'A task', '--id', 'r', ...start]);
  if (started.status !== 0) throw new Error(started.all);

  // "timeout" is the server's parent, so this process is not its client and can still act as the reviewer.
  const transport = new StdioClientTransport({
    command: 'timeout',
    args: ['300', ...command, 'mcp', 'r'],
    cwd: place.root,
    env,
  });
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, args = {}) =>
    (await client.callTool({ name, arguments: args }, undefined, { timeout: 300_000 })).content[0].text;
  const json = (words) => JSON.parse(cli(`${words} --json`).stdout);
  return {
    ...place,
    home,
    cli,
    json,
    call,
    client,
    sh: (line) => call('run', { command: line }),
    events: () => json('log r').map(({ event }) => event),
  };
}

/** A server on this machine's loopback. */
export async function serving(respond = (_, response) => response.end('from the host')) {
  const server = createServer(respond).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** An npm registry on loopback with one package, `double`. */
export async function registry() {
  const source = project({
    'package/package.json': '{"name":"double","version":"1.0.0"}',
    'package/index.js': 'module.exports = (n) => n * 2;\n',
  });
  execFileSync('tar', ['czf', 'double.tgz', 'package'], { cwd: source.root });
  const tarball = readFileSync(source.path('double.tgz'));
  const port = await serving((request, response) => {
    const { pathname } = new URL(request.url, 'http://registry');
    if (pathname === '/double.tgz') return response.end(tarball);
    if (pathname !== '/double') return response.writeHead(404).end('{}');
    const dist = {
      tarball: `http://${request.headers.host}/double.tgz`,
      integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}`,
    };
    const versions = { '1.0.0': { name: 'double', version: '1.0.0', dist } };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ name: 'double', 'dist-tags': { latest: '1.0.0' }, versions }));
  });
  return { port, npmrc: `registry=http://127.0.0.1:${port}/\naudit=false\nfund=false\nupdate-notifier=false\n` };
}

/** A command line that prints what a URL answers, or the error. */
export const fetching = (url) =>
  `node -e "fetch('${url}').then((r) => r.text()).then(console.log, (e) => console.log(e.cause.message))"`;
