import { availableParallelism } from 'node:os';
import { runInWorkers, type WorkerJob } from '../../base/process/worker-pool.js';
import { playScenario, type ScenarioOptions, type ScenarioResult } from './play-scenario.js';

/** With fewer scenarios each, a thread costs more to start than it saves. */
const SCENARIOS_PER_THREAD = 20;

type SuiteOptions = Pick<ScenarioOptions, 'keep' | 'agent' | 'agentPath' | 'account' | 'watch'>;

/** The job by which a worker thread plays the scenario at an index. */
export const PLAY: WorkerJob<{ files: string[]; options: SuiteOptions }, ScenarioResult> = {
  name: 'play',
  prepare({ files, options }) {
    const cache = new Map();
    return (index) => playScenario(files[index] ?? '', { ...options, cache });
  },
};

/** Plays scenarios on every core, and yields their results in the order given. `watch` limits it to one thread. */
export function playSuite(files: string[], options: SuiteOptions): AsyncGenerator<ScenarioResult> {
  if (options.agent !== undefined) return playConcurrently(files, options);
  const threads = options.watch ? 1 : Math.min(availableParallelism(), files.length / SCENARIOS_PER_THREAD);
  return runInWorkers(PLAY, { files, options }, files.length, threads);
}

/** An agent program is a process of its own, so one thread keeps every core busy. */
async function* playConcurrently(files: string[], options: ScenarioOptions): AsyncGenerator<ScenarioResult> {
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
