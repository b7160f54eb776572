import { lutimesSync, symlinkSync, unlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunthroughError, systemCode } from '../errors.js';
import { isRunning, ownIdentity } from '../process/identity.js';
import { entryAt, ifPresent } from './files.js';
import { linkTarget } from './paths.js';

const FOREIGN_LOCK_MS = 10_000;
const PATIENCE_MS = 60_000;

/**
 * Does `work` while no other process or caller holds the lock at `path`.
 *
 * A lock is a symbolic link to its holder's identity, which makes taking and signing it one atomic step. The lock of
 * a process that has ended is broken at once; age decides only for a holder on another machine.
 */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  for (let waited = 0, pause = 1; !tryLock(path); waited += pause, pause = Math.min(pause * 2, 25)) {
    if (waited > PATIENCE_MS) throw heldTooLong(path);
    await sleep(pause);
  }
  try {
    return await work();
  } finally {
    ifPresent(() => unlinkSync(path));
  }
}

/** As `withLock`, for a caller that cannot wait asynchronously. It blocks the thread. */
export function withLockSync(path: string, work: () => void): void {
  for (let waited = 0; !tryLock(path); waited += 25) {
    if (waited > PATIENCE_MS) throw heldTooLong(path);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
  }
  try {
    work();
  } finally {
    ifPresent(() => unlinkSync(path));
  }
}

function heldTooLong(path: string): RunthroughError {
  const pid = holderOf(path)?.split('-')[1];
  return new RunthroughError('busy', `Process ${pid} has held ${path} for a minute. Let it finish, or end it.`);
}

/** The pid of the live process that holds a lock, if one does. */
export function lockHolder(path: string): string | undefined {
  const holder = holderOf(path);
  return holder === undefined || isAbandoned(path, holder) ? undefined : holder.split('-')[1];
}

/** Takes a lock for a long time, without waiting. Returns the way to release it, or else its holder's pid. */
export function holdLock(path: string): (() => void) | { holder: string } {
  if (!tryLock(path)) return { holder: holderOf(path)?.split('-')[1] ?? 'unknown' };
  // A process on another machine can only go by its age.
  const renew = (): void => ifPresent(() => lutimesSync(path, new Date(), new Date()));
  const timer = setInterval(renew, FOREIGN_LOCK_MS / 4).unref();
  return () => {
    clearInterval(timer);
    ifPresent(() => unlinkSync(path));
  };
}

function tryLock(path: string): boolean {
  try {
    // The type matters only on Windows, where a junction needs no privilege.
    symlinkSync(ownIdentity(), path, 'junction');
    return true;
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
  const holder = holderOf(path);
  if (holder === undefined || !isAbandoned(path, holder)) return false;

  // Only the holder of this second lock may remove the first, so no one removes a successor's lock by mistake.
  const right = `${path}.break`;
  if (!tryLock(right)) return false;
  try {
    if (holderOf(path) === holder) unlinkSync(path);
  } finally {
    unlinkSync(right);
  }
  return tryLock(path);
}

/** An archiver that does not keep links leaves a plain file, which no process holds. */
function holderOf(path: string): string | undefined {
  const target = linkTarget(path);
  if (target !== undefined) return basename(target);
  return entryAt(path)?.isFile() ? '' : undefined;
}

function isAbandoned(path: string, holder: string): boolean {
  const running = holder !== '' && isRunning(holder);
  if (running !== undefined) return !running;
  const taken = entryAt(path)?.mtimeMs;
  return taken !== undefined && Math.abs(Date.now() - taken) > FOREIGN_LOCK_MS;
}
