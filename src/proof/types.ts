/** The verdicts, from best to worst. */
export const VERDICTS = ['proved', 'needs_review', 'failed'] as const;
/** Whether a change is proved, needs a person to review it, or has failed. */
export type ProofVerdict = (typeof VERDICTS)[number];

/** Each kind of finding, with the verdict that it leads to. */
export const FINDING_KINDS = {
  no_change: 'failed',
  conflict_markers: 'failed',
  cannot_run: 'failed',
  setup_failed: 'failed',
  timed_out: 'failed',
  command_failed: 'failed',
  report_missing: 'failed',
  no_tests: 'failed',
  test_failed: 'failed',
  not_reproduced: 'failed',
  reproduction_changed: 'failed',
  exit_code_ignored: 'needs_review',
  test_removed: 'needs_review',
  test_skipped: 'needs_review',
  assertions_lost: 'needs_review',
  old_test_fails: 'needs_review',
  no_test_fails_first: 'needs_review',
  detects_runner: 'needs_review',
  tampers_with_assertions: 'needs_review',
  special_case: 'needs_review',
  dependency_replaced: 'needs_review',
  low_mutation_score: 'needs_review',
  settings_changed: 'needs_review',
  ignored_file_changed: 'needs_review',
  unreadable_results: 'needs_review',
  no_repository: 'needs_review',
  flaky: 'proved',
} as const satisfies Record<string, ProofVerdict>;

/** The code of a finding. */
export type FindingKind = keyof typeof FINDING_KINDS;

/** One problem that a proof found in a change. */
export interface ProofFinding {
  kind: FindingKind;
  message: string;
  /** The test's name, after those of the suites around it. */
  test?: string;
  /** A path from the top of the repository. */
  file?: string;
  line?: number;
  /** The end of what the test or the command printed. */
  output?: string;
}

/** A change to one line or hunk that no test noticed. */
export interface SurvivingMutant {
  file: string;
  line: number;
  description: string;
}

/** @internal The tests that reproduced a bug, and the test files that were written for them. */
export interface LockedTests {
  /** `hash` is that of a test's body. */
  tests: {
    id: string;
    group: string;
    names: string[];
    outcome: 'passed' | 'failed' | 'skipped';
    file?: string;
    output?: string;
    hash?: string;
  }[];
  /** A binary file has no `text`. In one that is mixed with code, that is only the tests. `added` are its new lines. */
  files: { path: string; mode: string; id: string; text?: string; isMixed?: boolean; added?: string[] }[];
}

/** The result of checking that a change is really tested. */
export interface Proof {
  verdict: ProofVerdict;
  findings: ProofFinding[];
  tests: {
    passed: number;
    failed: number;
    skipped: number;
    /** The names of the tests that are new. */
    added: string[];
    /** The names of the tests that pass now, and fail on the old code. */
    fail_first: string[];
    /** The names of the tests that fail now, and failed before the change. */
    already_failing: string[];
  };
  /** `total` is how many were tried and could be built. `untried` is how many the time did not allow. */
  mutants: { total: number; killed: number; survivors: SurvivingMutant[]; untried: number };
  /** The test command, and its exit code on the new code if it has one. */
  command: string[];
  exit?: number;
  /** The commit that the change is against. */
  base: string;
  /** What a reader should know of how it was proved. None of these changes the verdict. */
  notes: string[];
  /** @internal The names of the tests that pass, and of those among them that this change added, edited or fixed. */
  passing?: { all: string[]; touched: string[] };
  /** @internal Present in the proof of a reproduction. */
  locked?: LockedTests;
}

/** The worst verdict that any of the findings leads to. */
export function verdictOf(findings: Pick<ProofFinding, 'kind'>[]): ProofVerdict {
  return VERDICTS.findLast((verdict) => findings.some(({ kind }) => FINDING_KINDS[kind] === verdict)) ?? 'proved';
}
