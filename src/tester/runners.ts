import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../base/fs/package-root.js';
import { shellWord } from '../input/shell-line.js';

/** The test runners that can run an acceptance suite. */
export const RUNNERS = ['cases', 'pytest'] as const;
/** The name of one of `RUNNERS`. */
export type RunnerName = (typeof RUNNERS)[number];

/** Matches the paths of the files that each runner collects. */
export const TEST_FILES: Record<RunnerName, RegExp> = {
  cases: /\.test\.[cm]?js$/,
  pytest: /(^|\/)(test_[^/]*|[^/]*_test)\.py$/,
};

/** The instructions that teach an agent to write tests for a runner. */
export function runnerGuide(runner: RunnerName): string {
  const program = [process.execPath, join(packageRoot(), 'dist/cli.cjs')].map(shellWord).join(' ');
  return readFileSync(join(packageRoot(), 'runners', `${runner}.md`), 'utf8')
    .trim()
    .replace('{runthrough}', () => program);
}
