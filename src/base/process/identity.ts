import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { systemCode } from '../errors.js';
import { linkTarget } from '../fs/paths.js';
import { sha256 } from '../hash.js';

interface ProcessInfo {
  ended: boolean;
  parent: number;
  started: string;
}

/** What Linux says about a process. Undefined on other systems, and when there is no such process. */
function processInfo(pid: number): ProcessInfo | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { ended: fields[0] === 'Z' || fields[0] === 'X', parent: Number(fields[1]), started: fields[19] ?? '' };
  } catch {
    return undefined;
  }
}

/** When a process started, which distinguishes it from a later one with the same pid. Undefined if it has ended. */
export function startOf(pid: number): string | undefined {
  const info = processInfo(pid);
  return info?.ended ? undefined : info?.started;
}

/** The pids of a process's children. Only Linux reports them. */
export function childrenOf(pid: number): number[] {
  const numbers = (names: string[]): number[] => names.map(Number).filter((one) => one > 0);
  try {
    const threads = readdirSync(`/proc/${pid}/task`);
    if (!existsSync(`/proc/${pid}/task/${pid}/children`)) {
      return numbers(readdirSync('/proc')).filter((other) => processInfo(other)?.parent === pid);
    }
    return threads.flatMap((thread) =>
      numbers(readFileSync(`/proc/${pid}/task/${thread}/children`, 'latin1').split(' ')),
    );
  } catch {
    return [];
  }
}

let machine: string | undefined;
let identity: string | undefined;

/** `machine-pid-start`: names this process, and no later one that is given the same pid. */
export function ownIdentity(): string {
  identity ??= identityOf(process.pid);
  return identity;
}

function identityOf(pid: number): string {
  machine ??= sha256(hostname() + (linkTarget('/proc/self/ns/pid') ?? '')).slice(0, 8);
  return `${machine}-${pid}-${processInfo(pid)?.started ?? 0}`;
}

/** Whether the process with this identity still runs. Undefined if it is on another machine or in another container. */
export function isRunning(other: string): boolean | undefined {
  const [where, pid, started] = other.split('-');
  if (!ownIdentity().startsWith(`${where}-`)) return undefined;
  const info = processInfo(Number(pid));
  if (info) return !info.ended && info.started === started;
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}

/** What can be read of a process. Of another user's, or on a system without /proc, that is its identity alone. */
interface Ancestor {
  identity: string;
  argv: string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
}

let known: Ancestor[] | undefined;

/** The processes that started this one, nearest first. Only Linux reports more than the parent. */
export function ancestors(): Ancestor[] {
  if (known) return known;
  known = [];
  for (let pid = process.ppid; pid > 1; pid = processInfo(pid)?.parent ?? 0) {
    const variables = procList(pid, 'environ').map((variable) => variable.split(/=(.*)/s, 2));
    const cwd = linkTarget(`/proc/${pid}/cwd`);
    known.push({ identity: identityOf(pid), argv: procList(pid, 'cmdline'), env: Object.fromEntries(variables), cwd });
  }
  return known;
}

function procList(pid: number, name: string): string[] {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0');
  } catch {
    return [];
  }
}
