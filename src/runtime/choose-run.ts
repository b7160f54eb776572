import { RunthroughError } from '../base/errors.js';
import { worktreeAround } from '../base/fs/paths.js';
import { hasAgent } from '../engine/rules/children.js';
import { isOpen, unfinishedChildren } from '../engine/state.js';
import { isAsking } from './children/family.js';
import type { RunHandle } from './run-handle.js';
import type { Runtime } from './runtime.js';

/** Who gives a command that names no run. It decides which of a run's children is meant. */
export type Chooser = 'agent' | 'reviewer';

/** The run that is meant where none is named. A run that cannot be read may be open, so it counts as a candidate. */
export async function chooseRun(runtime: Runtime, folder: string, how = '', chooser?: Chooser): Promise<string> {
  const id = await chooseTopRun(runtime, folder, how);
  if (chooser === undefined) return id;
  const handle = runtime.handle(id);
  if (chooser === 'agent') return (await runForAgent(handle)).storage.id;
  const asking: string[] = [];
  for await (const { latest } of handle.family.activeBelow(await handle.read()))
    if (isAsking(latest.state)) asking.push(latest.state.id);
  if (asking.length > 1) throw several('Several children wait', how, asking);
  return asking[0] ?? id;
}

/** The run in which one agent that works through a whole tree has its next job: the first child that works, or the run itself. */
export async function runForAgent(handle: RunHandle): Promise<RunHandle> {
  let withoutAgent: RunHandle | undefined;
  for await (const child of handle.family.activeBelow(await handle.read())) {
    const run = child.latest;
    if (run.state.status !== 'working' || unfinishedChildren(run.state).length > 0) continue;
    if (hasAgent(run)) return child;
    withoutAgent ??= child;
  }
  return withoutAgent ?? handle;
}

async function chooseTopRun(runtime: Runtime, folder: string, how: string): Promise<string> {
  const around = worktreeAround(folder);
  if (around?.root === runtime.root) return around.run;
  const all = (await runtime.listLatest({ limit: 100 })).filter((run) => 'error' in run || !run.parent);
  const open = all.filter((run) => 'error' in run || isOpen(run.status));
  const ids = (open.length > 0 ? open : all).map(({ id }) => id);
  const [only] = ids;
  if (only === undefined)
    throw new RunthroughError('usage', 'This project has no run. Begin one with "runthrough start".');
  if (ids.length > 1) throw several(`${open.length > 0 ? 'Several runs are' : 'No run is'} open`, how, ids);
  return only;
}

function several(problem: string, how: string, ids: string[]): RunthroughError {
  return new RunthroughError('usage', `${problem}. Name one${how}: ${ids.slice(0, 20).join(', ')}.`);
}
