import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../base/fs/package-root.js';
import type { Runner } from './runners.js';

/** The instructions of a phase of `acceptance`. The server gives its agent the very same. */
export function promptOf(phase: 'propose' | 'write-tests'): string {
  return readFileSync(join(packageRoot(), 'workflows/acceptance/prompts', `${phase}.md`), 'utf8').trim();
}

/** How to write tests for a runner. */
export function guideTo(runner: Runner): string {
  return readFileSync(join(packageRoot(), 'runners', `${runner}.md`), 'utf8').trim();
}
