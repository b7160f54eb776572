import type { TreeFiles } from '../change/tree-files.js';

/** One test, as its runner reported it. */
export interface RawTestResult {
  /** A file, a Go package or a Cargo target. It is empty where the runner could load no test at all. */
  group: string;
  /** The names of the suites around it, and its own. Empty for the group as a whole, as when it does not compile. */
  names: string[];
  outcome: 'passed' | 'failed' | 'skipped';
  /** A path from the top of the repository. */
  file?: string;
  line?: number;
  output?: string;
  /** Whether it is written in a code file, as a doctest does. */
  isInCode?: boolean;
}

/** A test result with an id that is the same in every run that has this test. */
export interface ReportedTest extends RawTestResult {
  id: string;
}

/** What one process of a runner reported. */
export interface RunnerReport {
  tests: RawTestResult[];
  /** False if the runner did not get to the end of it, or it is damaged. */
  isComplete: boolean;
}

/** What a reader needs to find a reported test's file. */
export interface TestPathContext {
  files: TreeFiles;
  /** Makes a path that the runner reported relative to the top of the repository. */
  fromTop(path: string): string;
}

/** Part of a suite. A runner may run more than this, and never less. Paths are as the runner sees them. */
export interface TestSelection {
  /** The files that hold the tests, and the other files that are known to hold tests. */
  files: string[];
  otherFiles: string[];
  /** The `names` of each test, if not every test of those files is wanted. */
  names?: string[][];
  /** The functions of the Go tests. */
  goTests: string[];
}

/** A line of the reports that our own reporters write. */
export type ReportLine = { end: true } | Omit<RawTestResult, 'group'>;

/** A test's full name, or else the name of its file or group. */
export const nameOf = ({ names, file, group }: RawTestResult): string =>
  names.join(' > ') || file || group || 'The tests';

/** Whether any of these tests failed. */
export const hasFailure = (tests: RawTestResult[]): boolean => tests.some(({ outcome }) => outcome === 'failed');

/** Whether a file or group failed as a whole, outside any test. */
export const isLoadError = ({ names, outcome }: RawTestResult): boolean => names.length === 0 && outcome === 'failed';
