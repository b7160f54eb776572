// Agent programs are started only from the pinned copies, and only where nothing but loopback can be reached.

import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasSandbox } from './has-sandbox.js';
import { root } from './source-hash.js';

const installed = (path) => join(root, 'tests/agents/node_modules', path);

const CLAUDE = `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`;
const PINNED = {
  'claude-code': installed(CLAUDE),
  pi: installed('@earendil-works/pi-coding-agent/dist/cli.js'),
  codex: installed('.bin/codex'),
  opencode: installed(`opencode-${process.platform}-${process.arch}/bin/opencode`),
};
/** The other end of each range of versions that is supported. This Pi needs `NEWER_NODE`. */
const OTHER_ENDS = {
  'claude-code': installed(`claude-code-oldest/node_modules/${CLAUDE}`),
  pi: installed('pi-newest/dist/bundle/cli.js'),
};

export const PROGRAMS = { ...PINNED, ...(process.env.AGENT_VERSIONS === 'other' && OTHER_ENDS) };

const UNSHARE = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user'];
const WITH_LOOPBACK = ['sh', '-c', 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', 'offline'];

/** Why the programs cannot be run here, if they cannot. */
export function obstacle() {
  if (![...Object.values(PINNED), ...Object.values(OTHER_ENDS)].every(existsSync))
    return 'the programs are not installed. "npm run test:agents" installs them (1.8 GB)';
  if (!hasSandbox()) return 'they need a working bubblewrap';
  const { status } = spawnSync('unshare', [...UNSHARE, ...WITH_LOOPBACK, 'true']);
  return status === 0 ? undefined : 'they need Linux, "ip", and leave to make a network namespace with "unshare"';
}

/** Runs Node in a network namespace of its own, with nothing of this environment but PATH. */
export function runOffline(args, stdio = 'inherit') {
  const HOME = mkdtempSync(join(tmpdir(), 'runthrough-offline-'));
  const { PATH, TMPDIR, NO_COLOR, NEWER_NODE, POSTGRES_BIN, SCREENSHOTS } = process.env;
  try {
    const options = {
      cwd: root,
      env: { PATH, TMPDIR, NO_COLOR, NEWER_NODE, POSTGRES_BIN, SCREENSHOTS, HOME },
      stdio,
      encoding: 'utf8',
    };
    return spawnSync('unshare', [...UNSHARE, ...WITH_LOOPBACK, process.execPath, ...args], options);
  } finally {
    rmSync(HOME, { recursive: true, force: true });
  }
}

/** Throws unless no route leads off this machine. */
export function requireOffline() {
  const routes = readFileSync('/proc/net/route', 'utf8').trim().split('\n').slice(1);
  if (routes.length > 0) throw new Error('Agent programs run only in a network namespace. Use "npm run test:agents".');
}
