import { lutimesSync, symlinkSync, unlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunthroughError, systemCode } from '../errors.js';
import { entryAt, ifPresent } from '../fs/files.js';
import { linkTarget } from '../fs/paths.js';
import { isRunning, ownIdentity } from './identity.js';

// A lock is a symbolic link to its holder's identity, so taking it and signing it are one atomic step. The lock of a
// process that has ended is broken at once. Of a holder on another machine, only the age of its last renewal is known.

const EXPIRY_MS = 10_000;
const WAIT_LIMIT_MS = 60_000;

/** What an attempt gives if someone else has the lock: their process id. */
type Busy = { holder: string };

/** Takes the lock at `path` without waiting, and renews it until it is released. Returns the way to release it. */
export function tryLock(path: string): (() => void) | Busy {
  if (!link(path)) return { holder: holderOf(path)?.split('-')[1] ?? 'unknown' };
  // A process that was suspended for too long may have lost the lock, and must leave its successor's alone.
  const ifOwn = (work: () => void) => (): void => void (holderOf(path) === ownIdentity() && ifPresent(work));
  const renew = ifOwn(() => lutimesSync(path, new Date(), new Date()));
  const timer = setInterval(renew, EXPIRY_MS / 4).unref();
  return () => {
    clearInterval(timer);
    ifOwn(() => unlinkSync(path))();
  };
}

/** Repeats an attempt to take a lock or a lease until it succeeds. Rejects after a minute. */
export async function waitForLock<T extends object>(
  name: string,
  attempt: () => T | Busy | Promise<T | Busy>,
): Promise<T> {
  for (let waited = 0, pause = 1; ; waited += pause, pause = Math.min(pause * 2, 25)) {
    const result = await attempt();
    if (!('holder' in result)) return result;
    if (waited > WAIT_LIMIT_MS) throw heldTooLong(name, result);
    await sleep(pause);
  }
}

/** Does `work` while no other process or caller holds the lock at `path`. */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  const release = await waitForLock(path, () => tryLock(path));
  try {
    return await work();
  } finally {
    release();
  }
}

/** As `withLock`, for a caller that cannot wait asynchronously. It blocks the thread. */
export function withLockSync(path: string, work: () => void): void {
  let release = tryLock(path);
  for (let waited = 0; 'holder' in release; waited += 25, release = tryLock(path)) {
    if (waited > WAIT_LIMIT_MS) throw heldTooLong(path, release);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
  }
  try {
    work();
  } finally {
    release();
  }
}

function heldTooLong(name: string, { holder }: Busy): RunthroughError {
  return new RunthroughError('busy', `Process ${holder} has held ${name} for a minute. Let it finish, or end it.`);
}

/** The pid of the live process that holds a lock, if one does. */
export function lockHolder(path: string): string | undefined {
  const holder = holderOf(path);
  return holder === undefined || isAbandoned(path, holder) ? undefined : holder.split('-')[1];
}

function link(path: string): boolean {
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
  const breaker = `${path}.break`;
  if (!link(breaker)) return false;
  try {
    if (holderOf(path) === holder) unlinkSync(path);
  } finally {
    unlinkSync(breaker);
  }
  return link(path);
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
  return taken !== undefined && Math.abs(Date.now() - taken) > EXPIRY_MS;
}
