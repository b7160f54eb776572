import type { TreeFiles } from '../change/tree-files.js';

/** One test, as its runner reported it. */
export interface TestIdentity {
  /** A file, a Go package or a Cargo target. It is empty where the runner could load no test at all. */
  group: string;
  /** The names of the suites around it, and its own. Empty for the group as a whole, as when it does not compile. */
  names: string[];
  outcome: 'passed' | 'failed' | 'skipped';
  /** From the top of the repository. */
  file?: string;
  line?: number;
  output?: string;
  /** It lives in a file of the code, as a doctest does. */
  isInCode?: boolean;
}

export interface ReportedTest extends TestIdentity {
  /** The same in every run that has this test. */
  id: string;
}

/** What one process of a runner reported. */
export interface RunnerReport {
  tests: TestIdentity[];
  /** False if the runner did not get to the end of it. */
  isComplete: boolean;
}

export interface ReportContext {
  files: TreeFiles;
  /** A path that the runner saw, from the top of the repository. */
  fromTop(path: string): string;
}

export type ReportReader = (text: string, context: ReportContext) => RunnerReport | Promise<RunnerReport>;

/** Part of a suite. A runner may run more than this, and never less. Paths are as the runner sees them. */
export interface Selection {
  /** The files that hold the tests, and the other files that are known to hold tests. */
  files: string[];
  otherFiles: string[];
  /** The `names` of each test, if not every test of those files is wanted. */
  names?: string[][];
  /** The functions of the Go tests. */
  goTests: string[];
}

/** A line of the reports that our own reporters write. */
export type ReportLine = { end: true } | (Omit<TestIdentity, 'group'> & { file?: string });

export const nameOf = ({ names, file, group }: TestIdentity): string =>
  names.join(' > ') || file || group || 'The tests';

export const isLoadError = ({ names, outcome }: TestIdentity): boolean => names.length === 0 && outcome === 'failed';
