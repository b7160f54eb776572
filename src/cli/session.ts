import { userInfo } from 'node:os';
import { RunthroughError } from '../base/errors.js';
import { git } from '../base/git.js';
import type { Person } from '../engine/commands.js';
import { isOpen } from '../engine/state.js';
import { Runtime } from '../runtime/runtime.js';

/** The project's Runtime, and the run that is meant. A damaged run may be an open one, so it counts as a candidate. */
export async function openRun(given: string | undefined, how = ''): Promise<{ runtime: Runtime; id: string }> {
  const runtime = new Runtime();
  if (given !== undefined) return { runtime, id: given };
  const all = await runtime.list();
  const open = all.filter(({ status }) => status === 'damaged' || isOpen(status));
  const [only, ...others] = open.length > 0 ? open : all;
  if (!only) throw new RunthroughError('usage', 'This project has no run. Begin one with "runthrough start".');
  if (others.length === 0) return { runtime, id: only.id };
  const ids = [only, ...others].slice(0, 20).map(({ id }) => id);
  throw new RunthroughError(
    'usage',
    `${open.length > 0 ? 'Several runs are' : 'No run is'} open. Name one${how}: ${ids.join(', ')}.`,
  );
}

export async function personAtTerminal(root: string): Promise<Person> {
  const configured = await git(root, ['config', 'user.name'], process.env).catch(() => '');
  return { name: configured.trim() || loginName(), atTerminal: true };
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return process.env.USER ?? 'reviewer';
  }
}
