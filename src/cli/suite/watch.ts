import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type FSWatcher, watch as watchFiles } from 'chokidar';
import { STATE_DIR } from '../../base/fs/paths.js';
import { inputsOf } from '../../scenario/load/inputs.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled, warning } from '../output.js';

/** An editor's save is often several changes. */
const SETTLE_MS = 100;

/** Runs this command again at each change. Each round is a process of its own, so that extensions are loaded afresh. */
export async function watch(paths: string[], { junit, html }: OptionsOf<'test'>, out: Output): Promise<never> {
  const reports = [junit, html].flatMap((file) => (file === undefined ? [] : resolve(file)));
  const ignored = (path: string): boolean => reports.includes(path) || ['.git', STATE_DIR].includes(basename(path));
  const args = [...process.execArgv, ...process.argv.slice(1).filter((arg) => arg !== '--watch')];
  const inputs = new Set<string>();
  let hasChanged = false;
  let wake = (): void => {};
  let watcher: FSWatcher | undefined;
  const watchAfresh = async (): Promise<void> => {
    // What was watched stays watched: a file that does not load now says nothing of the files that it names.
    for (const path of await inputsOf(paths)) inputs.add(path);
    // A watcher forgets a file that is removed, and a new one waits for it to come back.
    await watcher?.close();
    watcher = watchFiles([...inputs], { ignored, ignoreInitial: true }).on('all', () => {
      hasChanged = true;
      wake();
    });
    watcher.on('error', (error) => out.warn([warning(`a file cannot be watched: ${error}`)]));
    await new Promise<void>((ready) => watcher?.once('ready', ready));
  };
  for (;;) {
    await watchAfresh();
    hasChanged = false;
    const child = spawn(process.execPath, args, { stdio: 'inherit' });
    const stop = (): void => void child.once('exit', () => process.exit(143)).kill();
    process.once('SIGTERM', stop);
    await once(child, 'exit');
    process.off('SIGTERM', stop);
    out.warn(['', styled('dim', 'Watching for changes. Ctrl-C ends it.'), '']);
    if (!hasChanged)
      await new Promise<void>((changed) => {
        wake = changed;
      });
    await delay(SETTLE_MS);
  }
}
