import { hasFailure, type RawTestResult } from './types.js';

/** The exit code that our scripts for go and cargo add as a report's last line, if it is there. */
export function exitCodeIn(report: string): number | undefined {
  const code = /\nexit (\d+)\n?$/.exec(report.slice(-20))?.[1];
  return code === undefined ? undefined : Number(code);
}

/** Whether a runner exited, and the tests that were read account for its exit code. */
export const explainsExit = (tests: RawTestResult[], exit: number | undefined): boolean =>
  exit === 0 || (exit !== undefined && hasFailure(tests));
