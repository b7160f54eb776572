import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { watch as watchFiles } from 'chokidar';
import { INTERNAL_FOLDERS } from '../../base/fs/paths.js';
import { inputsOf } from '../../scenario/load/inputs.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled, warning } from '../output.js';

/** One save in an editor often causes several change events. */
const DEBOUNCE_MS = 100;

/** Runs this command again at each change. Each round is a new process, so that extensions are reloaded. */
export async function watch(paths: string[], { junit, html }: OptionsOf<'test'>, out: Output): Promise<never> {
  const reports = [junit, html].flatMap((file) => (file === undefined ? [] : resolve(file)));
  const ignored = (path: string): boolean => reports.includes(path) || INTERNAL_FOLDERS.includes(basename(path));
  const args = [...process.execArgv, ...process.argv.slice(1).filter((arg) => arg !== '--watch')];
  const inputs = new Set<string>();
  for (;;) {
    // Inputs are never dropped, because a file that fails to load no longer reveals the files that it names.
    for (const path of await inputsOf(paths)) inputs.add(path);
    // Each round has a new watcher: an old one forgets a file that is removed, while a new one waits for it to return.
    const watcher = watchFiles([...inputs], { ignored, ignoreInitial: true });
    watcher.on('error', (error) => out.warn([warning(`a file cannot be watched: ${error}`)]));
    await new Promise<void>((ready) => watcher.once('ready', ready));
    const changed = new Promise((resolve) => watcher.once('all', resolve));
    const child = spawn(process.execPath, args, { stdio: 'inherit' });
    const stop = (): void => void child.once('exit', () => process.exit(143)).kill();
    process.once('SIGTERM', stop);
    await once(child, 'exit');
    process.off('SIGTERM', stop);
    out.warn(['', styled('dim', 'Watching for changes. Ctrl-C ends it.'), '']);
    await changed;
    await delay(DEBOUNCE_MS);
    await watcher.close();
  }
}
