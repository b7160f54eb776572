export const RUNNERS = ['cases', 'pytest'] as const;
export type Runner = (typeof RUNNERS)[number];

export const TEST_FILES: Record<Runner, RegExp> = {
  cases: /\.test\.[cm]?js$/,
  pytest: /(^|\/)(test_[^/]*|[^/]*_test)\.py$/,
};
