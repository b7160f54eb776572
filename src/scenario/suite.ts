import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { packageRoot } from '../base/package-root.js';
import type { Watcher } from './play.js';
import { playScenario, type ScenarioOptions, type ScenarioResult } from './run.js';

/** With fewer scenarios each, a thread costs more to start than it saves. */
const SCENARIOS_PER_THREAD = 20;

/** What the threads of a suite share. Each takes the next file by adding one to `taken[0]`. */
export interface Share {
  files: string[];
  taken: Int32Array;
  options: Pick<ScenarioOptions, 'keep' | 'agent' | 'agentPath'>;
}

export type Played = [index: number, result: ScenarioResult];

export async function* playShare({ files, taken, options }: Share, watch?: Watcher): AsyncGenerator<Played> {
  const cache = new Map();
  for (;;) {
    const index = Atomics.add(taken, 0, 1);
    const file = files[index];
    if (file === undefined) return;
    yield [index, await playScenario(file, { ...options, watch, cache })];
  }
}

/** Plays scenarios on every core, and yields their results in the order given. A watcher keeps it to one thread. */
export async function* playSuite(
  files: string[],
  { watch, ...options }: Share['options'] & { watch?: Watcher },
): AsyncGenerator<ScenarioResult> {
  if (options.agent !== undefined) return yield* playSideBySide(files, { ...options, watch });
  const share: Share = { files, taken: new Int32Array(new SharedArrayBuffer(4)), options };
  const threads = watch ? 1 : Math.min(availableParallelism(), files.length / SCENARIOS_PER_THREAD);
  const results = new Map<number, ScenarioResult>();
  let fault: unknown;
  let wake = (): void => {};
  const workers = Array.from({ length: threads - 1 }, () =>
    new Worker(join(packageRoot(), 'dist/suite-worker.js'), { workerData: share })
      .on('message', (played: Played) => results.set(...played) && wake())
      .on('error', (error) => {
        fault = error;
      })
      .on('exit', (code) => {
        if (code !== 0) fault ??= new Error(`A thread that played scenarios exited with ${code}.`);
        wake();
      }),
  );
  try {
    const own = playShare(share, watch);
    for (let next = 0; next < files.length; ) {
      const result = results.get(next);
      if (result) {
        results.delete(next++);
        yield result;
        continue;
      }
      if (fault) throw fault;
      const { done, value } = await own.next();
      if (!done) results.set(...value);
      await new Promise<void>((resolve) => {
        wake = resolve;
        if (!done) setImmediate(resolve);
      });
    }
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}

/** An agent program is a process of its own, so one thread keeps every core busy. */
async function* playSideBySide(files: string[], options: ScenarioOptions): AsyncGenerator<ScenarioResult> {
  const cache = new Map();
  const width = options.watch ? 1 : availableParallelism();
  const playing: Promise<ScenarioResult>[] = [];
  try {
    for (const file of files) {
      const result = playScenario(file, { ...options, cache });
      result.catch(() => {});
      const oldest = playing.push(result) === width && playing.shift();
      if (oldest) yield await oldest;
    }
    for (const result of playing) yield await result;
  } finally {
    await Promise.allSettled(playing);
  }
}
