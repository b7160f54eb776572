import { join } from 'node:path';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { packageRoot } from '../fs/package-root.js';

/** The first of these ends the process once the items in progress are done, and a second ends it at once. */
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Work that is done an item at a time, on any thread. `data` and the results must survive being copied. */
export interface WorkerJob<Data, Result> {
  name: string;
  prepare(data: Data): (index: number) => Promise<Result>;
}

/** What the threads share. Each takes the next item by adding one to `taken[0]`. */
interface SharedWork<Data> {
  job: string;
  data: Data;
  count: number;
  taken: Int32Array;
}

async function* work<Data, Result>(
  job: WorkerJob<Data, Result>,
  { data, count, taken }: SharedWork<Data>,
): AsyncGenerator<[number, Result]> {
  const doItem = job.prepare(data);
  for (let index = Atomics.add(taken, 0, 1); index < count; index = Atomics.add(taken, 0, 1)) {
    yield [index, await doItem(index)];
  }
}

/** The body of a worker thread, which knows these jobs. */
export async function serveJobs(jobs: WorkerJob<never, unknown>[]): Promise<void> {
  const share: SharedWork<never> = workerData;
  const job = jobs.find(({ name }) => name === share.job);
  if (!job) throw new Error(`There is no job "${share.job}".`);
  for await (const done of work(job, share)) parentPort?.postMessage(done);
  parentPort?.postMessage(undefined);
}

/** Does `count` items on this many threads, this one among them, and yields the results in order. */
export async function* runInWorkers<Data, Result>(
  job: WorkerJob<Data, Result>,
  data: Data,
  count: number,
  threads: number,
): AsyncGenerator<Result> {
  const share: SharedWork<Data> = { job: job.name, data, count, taken: new Int32Array(new SharedArrayBuffer(4)) };
  const results = new Map<number, Result>();
  let failure: unknown;
  let wake = (): void => {};
  let signal: NodeJS.Signals | undefined;
  const interrupt = (name: NodeJS.Signals): void => {
    signal = name;
    wake();
  };
  for (const name of SIGNALS) process.once(name, interrupt);
  const finished = Array.from({ length: threads - 1 }, () => {
    const worker = new Worker(join(packageRoot(), 'dist/worker.js'), { workerData: share });
    return new Promise<void>((resolve) => {
      worker.on('message', (done?: [number, Result]) => (done ? results.set(...done) && wake() : resolve()));
      worker.on('error', (error) => {
        failure = error;
      });
      worker.on('exit', (code) => {
        failure ??= code === 0 ? undefined : new Error(`A worker thread exited with ${code}.`);
        resolve();
        wake();
      });
      // An extension may have left a timer there.
    }).then(() => worker.removeAllListeners('exit').terminate());
  });
  try {
    const own = work(job, share);
    for (let next = 0; next < count && !signal; ) {
      if (results.has(next)) {
        yield results.get(next) as Result;
        results.delete(next++);
        continue;
      }
      if (failure) throw failure;
      const { done, value } = await own.next();
      if (!done) results.set(...value);
      await new Promise<void>((resolve) => {
        wake = resolve;
        if (!done) setImmediate(resolve);
      });
    }
  } finally {
    // Each finishes its current item, so that none leaves its temporary files behind.
    Atomics.store(share.taken, 0, count);
    await Promise.all(finished);
    for (const name of SIGNALS) process.off(name, interrupt);
    if (signal) process.kill(process.pid, signal);
  }
}
