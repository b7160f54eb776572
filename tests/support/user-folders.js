import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Keeps the tests' worktrees and caches out of the developer's home. */
export default function setup() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'runthrough-user-')));
  Object.assign(process.env, { XDG_STATE_HOME: join(folder, 'state'), XDG_CACHE_HOME: join(folder, 'cache') });
  return () => rmSync(folder, { recursive: true, force: true });
}
