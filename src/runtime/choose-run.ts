import { RunthroughError } from '../base/errors.js';
import { worktreeAround } from '../base/fs/paths.js';
import { isOpen } from '../engine/state.js';
import type { Runtime } from './runtime.js';

/** The run that is meant where none is named. A run that cannot be read may be open, so it counts as a candidate. */
export async function chooseRun(runtime: Runtime, folder: string, how = ''): Promise<string> {
  const around = worktreeAround(folder);
  if (around?.root === runtime.root) return around.run;
  const all = await runtime.list();
  const open = all.filter((run) => 'error' in run || isOpen(run.status));
  const [only, ...others] = open.length > 0 ? open : all;
  if (!only) throw new RunthroughError('usage', 'This project has no run. Begin one with "runthrough start".');
  if (others.length === 0) return only.id;
  const ids = [only, ...others].slice(0, 20).map(({ id }) => id);
  throw new RunthroughError(
    'usage',
    `${open.length > 0 ? 'Several runs are' : 'No run is'} open. Name one${how}: ${ids.join(', ')}.`,
  );
}
