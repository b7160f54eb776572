// Hosts made from network namespaces. Each has its own folder, clone and login, and no route beyond the test's bridge.
import { execFileSync, spawn } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { onTestFinished, vi } from 'vitest';
import { startPostgres } from '../../scripts/postgres.js';
import { adapterNamed } from '../../src/agents/registry.ts';
import { PROGRAMS } from './agents.js';
import { github } from './github.js';
import { CLI, ENV, project } from './project.js';
import { respondingModel } from './responding-model.js';

export const [HUB, DATABASE] = ['10.77.0.1', '10.77.0.2'];

const TOOLS = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const run = (...words) => execFileSync(words[0], words.slice(1), { env: TOOLS, stdio: 'pipe' });
const ip = (line) => run('ip', ...line.split(' '));

function background(words, options) {
  const child = spawn(words[0], words.slice(1), options);
  onTestFinished(() => void child.kill('SIGKILL'));
  let [all, stdout] = ['', ''];
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (all += chunk));
  child.stdout.on('data', (chunk) => (stdout += chunk));
  const done = new Promise((resolve) => child.on('close', (status) => resolve({ status, all, stdout })));
  return Object.assign(done, { child, soFar: () => all });
}

/** Makes a server on loopback reachable on the bridge, at the same port. */
async function onBridge(url) {
  const { port } = new URL(url);
  const server = createServer((socket) => {
    const onward = connect(port, '127.0.0.1');
    for (const one of [socket, onward]) one.on('error', () => [socket.destroy(), onward.destroy()]);
    socket.pipe(onward).pipe(socket);
  });
  await new Promise((resolve) => server.listen(port, HUB, resolve));
  onTestFinished(() => void server.close());
  return url.replace('127.0.0.1', HUB);
}

/** A bridge with PostgreSQL, a git server, GitHub and a model on it. The project is set up as the guide has it. */
export async function network({ files, choose, env: shared }) {
  for (const line of [
    'link add br0 address 02:00:00:00:00:77 type bridge',
    `address add ${HUB}/24 dev br0`,
    `address add ${DATABASE}/24 dev br0`,
    'link set br0 up',
  ])
    ip(line);
  onTestFinished(() => void ip('link delete br0'));
  const postgres = await startPostgres(project().root, DATABASE);
  onTestFinished(() => postgres.stop('SIGQUIT'));
  const origin = project();
  origin.git('init', '--bare', '--initial-branch', 'trunk');
  origin.git('config', 'core.logAllRefUpdates', 'true');
  project(files).commit().git('push', '--quiet', origin.root, 'HEAD:trunk');
  const daemon = [
    '--export-all',
    '--enable=receive-pack',
    '--reuseaddr',
    `--listen=${HUB}`,
    `--interpolated-path=${origin.root}`,
  ];
  background([`${run('git', '--exec-path').toString().trim()}/git-daemon`, ...daemon], { env: ENV });
  const hub = await github({ origin });
  const forAll = { ...hub.env, GITHUB_API_URL: await onBridge(hub.env.GITHUB_API_URL), ...(await shared?.(onBridge)) };
  const model = await respondingModel(choose, HUB);
  let count = 10;

  /** With no `kind`, it has the owner's login. */
  async function host(name, kind, agent = 'claude-code') {
    const [address, link] = [`10.77.0.${++count}`, `v${count}-${process.hrtime.bigint() % 99999n}`];
    const { pid } = background(['unshare', '--net', '--uts', 'sleep', 'infinity'], { env: TOOLS }).child;
    await vi.waitUntil(() => readlinkSync(`/proc/${pid}/ns/net`) !== readlinkSync('/proc/self/ns/net'), {
      timeout: 10_000,
    });
    const inside = ['nsenter', '--net', '--uts', `--target=${pid}`];
    ip(`link add name ${link} master br0 up type veth peer name eth0 netns ${pid}`);
    run(
      ...inside,
      'sh',
      '-ec',
      `hostname ${name}; ip link set lo up; ip address add ${address}/24 dev eth0; ip link set eth0 up`,
    );
    const disk = project({ 'tmp/.keep': '' });
    const configured = adapterNamed(agent).configureForTest(disk.root, model);
    const url = kind ? (await owner.json(`store add ${name} --as ${kind}`)).url : postgres.url;
    const folders = {
      HOME: disk.root,
      TMPDIR: disk.path('tmp'),
      XDG_STATE_HOME: disk.path('state'),
      XDG_CACHE_HOME: disk.path('cache'),
    };
    const env = { ...ENV, ...folders, ...forAll, ...configured.env, RUNTHROUGH_STORE: url };
    const git = (...args) => run(...inside, 'git', '-C', disk.root, ...args).toString();
    await vi.waitFor(() => git('clone', '--quiet', `git://${HUB}/acme/shop`, 'shop'), { timeout: 20_000 });
    const cli = (words, more) =>
      background([...inside, process.execPath, CLI, ...(Array.isArray(words) ? words : words.split(' '))], {
        cwd: disk.path('shop'),
        env: { ...env, ...more },
      });
    return {
      ...{ name, address, url, cli, disk },
      git: (...args) => git('-C', 'shop', ...args),
      json: async (words, more) => JSON.parse((await cli(`${words} --json`, more)).stdout),
      work: (...flags) =>
        cli(['work', '--agent', agent, '--agent-path', PROGRAMS[agent], '--model', configured.model, ...flags]),
      /** Its packets for the database go to a card that does not exist, so nothing answers and nothing refuses. */
      cutOff: () =>
        run(...inside, 'ip', 'neighbour', 'replace', DATABASE, 'lladdr', '02:00:00:00:00:01', 'dev', 'eth0'),
      reconnect: () => run(...inside, 'ip', 'neighbour', 'delete', DATABASE, 'dev', 'eth0'),
    };
  }
  const owner = await host('owner');
  const { status, all } = await owner.cli('store setup');
  if (status !== 0) throw new Error(all);
  return { postgres, origin, hub, owner, host };
}

/** Waits for longer than a busy machine needs. A failure shows what `running` processes have printed. */
export const eventually = (check, running = [], timeout = 200_000) =>
  vi.waitFor(check, { timeout, interval: 300 }).catch((error) => {
    error.message += running.map((one) => `\n\n${one.soFar().slice(-5000)}`).join('');
    throw error;
  });
