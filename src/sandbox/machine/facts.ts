import { homedir, tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { systemCode } from '../../base/errors.js';
import { isFolder, readIfPresent } from '../../base/fs/files.js';
import { isWithin, realTarget } from '../../base/fs/paths.js';
import type { MachineFacts } from '../policy.js';
import { configRules, prepareCaches } from './home.js';
import { toolchainRules } from './toolchains.js';

const PRIVATE = ['/home', '/root', '/run', '/tmp', '/var/tmp'];
/** Each of these variables may name a private folder outside the user's home. */
const PRIVATE_VARIABLES =
  /^(XDG_\w+_HOME|XDG_RUNTIME_DIR|TMPDIR|CLAUDE_CONFIG_DIR|CODEX_HOME|PI_CODING_AGENT_DIR|GH_CONFIG_DIR|DOCKER_CONFIG)$/;

interface MachineRequest {
  env: NodeJS.ProcessEnv;
  /** The checkouts in which an agent can write. */
  checkouts: string[];
  /** The project's folder among Runthrough's caches. */
  cacheName: string;
}

/** The user's home, with symbolic links resolved. */
export function homeOf(env: NodeJS.ProcessEnv): string {
  return realTarget(env.HOME || homedir());
}

/** Finds what to hide and what to show on this machine, and creates the project's cache folders. */
export function machineFacts({ env, checkouts, cacheName }: MachineRequest): Omit<MachineFacts, 'registries'> {
  const own = homeOf(env);
  const named = Object.entries(env).flatMap(([name, value = '']) => (PRIVATE_VARIABLES.test(name) ? value : []));
  const folders = [...PRIVATE, own, homedir(), tmpdir(), ...named]
    .filter((path) => isAbsolute(path) && isReachable(path))
    .map(realTarget)
    .filter((path) => path !== '/');
  // A container's user may have no home, or the project may be their home.
  const home = own !== '/' && isFolder(own) && !checkouts.some((top) => isWithin(top, own)) ? own : '/tmp/home';
  const { XDG_CACHE_HOME: caches = '' } = env;
  return {
    env,
    home,
    privatePaths: [...new Set([...folders, ...hostSockets()])],
    toolchains: toolchainRules({ env, home, privatePaths: folders, checkouts }),
    configs: configRules(home),
    caches: prepareCaches(join(isAbsolute(caches) ? caches : join(own, '.cache'), 'runthrough', cacheName), own),
  };
}

/** A read-only mount does not stop a connection to a Unix socket, such as a database's or a container daemon's. */
function hostSockets(): string[] {
  const listed = readIfPresent('/proc/net/unix')?.toString() ?? '';
  const paths = new Set([...listed.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path = '']) => path));
  return [...paths]
    .filter((path) => !PRIVATE.some((folder) => isWithin(folder, path)) && isReachable(path))
    .map(realTarget);
}

/** A path that this user cannot reach needs no hiding, since their commands cannot reach it either. */
function isReachable(path: string): boolean {
  try {
    realTarget(path);
    return true;
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return false;
  }
}
