import { ticketTracker } from '../review/github/index.js';
import { chooseRun } from '../runtime/choose-run.js';
import { Runtime } from '../runtime/runtime.js';

export const projectRuntime = (): Runtime => new Runtime({ ticketTracker });

/** The project's Runtime, and the run that is meant. */
export async function openRun(given: string | undefined, how?: string): Promise<{ runtime: Runtime; id: string }> {
  const runtime = projectRuntime();
  return { runtime, id: given ?? (await chooseRun(runtime, '.', how)) };
}
