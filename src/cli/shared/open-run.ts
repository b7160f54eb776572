import { ticketTracker } from '../../github/index.js';
import { chooseRun } from '../../runtime/choose-run.js';
import { Runtime } from '../../runtime/runtime.js';

type OnProgress = (step: string) => void;

export const projectRuntime = (onProgress?: OnProgress): Runtime => new Runtime({ ticketTracker, onProgress });

/** The project's Runtime, and the run that is meant. */
export async function openRun(
  given: string | undefined,
  how?: string,
  onProgress?: OnProgress,
): Promise<{ runtime: Runtime; id: string }> {
  const runtime = projectRuntime(onProgress);
  return { runtime, id: given ?? (await chooseRun(runtime, '.', how)) };
}
