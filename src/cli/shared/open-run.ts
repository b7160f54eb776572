import { ticketTracker } from '../../github/index.js';
import { type Chooser, chooseRun } from '../../runtime/choose-run.js';
import { Runtime } from '../../runtime/runtime.js';

type OnProgress = (step: string) => void;

/** A Runtime for the current project, with GitHub as its tracker. */
export const projectRuntime = (onProgress?: OnProgress): Runtime => new Runtime({ ticketTracker, onProgress });

/** Another for the same project, which shares only the connections to its store. */
export const freshRuntime = ({ root, store }: Runtime): Runtime => new Runtime({ root, store, ticketTracker });

/** The project's Runtime, and the run that is named or else the only open one. `how` says in errors how to name one. */
export async function openRun(
  given: string | undefined,
  { how, onProgress, chooser }: { how?: string; onProgress?: OnProgress; chooser?: Chooser } = {},
): Promise<{ runtime: Runtime; id: string }> {
  const runtime = projectRuntime(onProgress);
  return { runtime, id: given ?? (await chooseRun(runtime, '.', how, chooser)) };
}
