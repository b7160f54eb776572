import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../base/package-root.js';

export const RUNNERS = ['cases', 'pytest'] as const;
export type Runner = (typeof RUNNERS)[number];

export const TEST_FILES: Record<Runner, RegExp> = {
  cases: /\.test\.[cm]?js$/,
  pytest: /(^|\/)(test_[^/]*|[^/]*_test)\.py$/,
};

/** The instructions of a phase of `acceptance`. The server gives its agent the very same. */
export function promptOf(phase: 'propose' | 'write-tests'): string {
  return readFileSync(join(packageRoot(), 'workflows/acceptance/prompts', `${phase}.md`), 'utf8').trim();
}

/** How to write tests for a runner. */
export function guideTo(runner: Runner): string {
  return readFileSync(join(packageRoot(), 'runners', `${runner}.md`), 'utf8').trim();
}

export const urlVariableOf = (component: string): string => `${component.toUpperCase().replace(/[^A-Z0-9]/g, '_')}_URL`;
