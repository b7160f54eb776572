import { printable } from '../../base/text/printable.js';
import { tokenOf } from '../proposal/proposal.js';

/** Ordered from worst to best. */
const OUTCOMES = ['assertion', 'set-up', 'error', 'skipped', 'no test', 'passed'] as const;
/** How a test ended. Anything but `passed` is a failure, because a test that did not run proves nothing. */
export type Outcome = (typeof OUTCOMES)[number];

/** The result of one test. */
export interface TestResult {
  /** As `file::name`. */
  test: string;
  name: string;
  /** The expectations that the test names. */
  ids: string[];
  outcome: Outcome;
  detail: string;
}

/** Outcomes by expectation id. A test that names no expectation is listed under its own id, which contains `::`. */
export type Verdict = Map<string, Outcome>;

const ROW = /^(\S+) (?:PASSED|FAILED \(([a-z -]+)\))$/gm;
const DETAIL_CHARACTERS = { min: 200, max: 3000, total: 30_000 };

/** Whether there is at least one outcome, and all of them are `passed`. */
export const isGreen = (verdict: Verdict): boolean =>
  verdict.size > 0 && [...verdict.values()].every((one) => one === 'passed');

/** The worst outcome for each expectation. An `agreed` id that no test names gets `no test`. */
export function verdictOf(results: readonly TestResult[], agreed: readonly string[] = []): Verdict {
  const verdict: Verdict = new Map();
  for (const { test, ids, outcome } of results) {
    for (const id of (ids.length > 0 ? ids : [test]).map(tokenOf)) {
      const before = verdict.get(id) ?? 'passed';
      verdict.set(id, OUTCOMES.indexOf(outcome) < OUTCOMES.indexOf(before) ? outcome : before);
    }
  }
  for (const id of agreed.map(tokenOf)) if (!verdict.has(id)) verdict.set(id, 'no test');
  return verdict.size > 0 ? verdict : new Map([['suite::empty', 'no test']]);
}

/**
 * Renders a verdict. An orchestrator reads the last `N passed` and `N failed` as the counts, and a line that begins
 * `name FAILED` as a failure. So the counts come last, even if zero, and no test output can look like a row.
 * It passes on only that name, so a failed expectation's has its test's too.
 */
export function reportOf(results: readonly TestResult[], verdict: Verdict): string {
  const failures = results.filter(({ outcome }) => outcome !== 'passed');
  const { min, max, total } = DETAIL_CHARACTERS;
  const limit = Math.max(min, Math.min(max, total / failures.length));
  const details = failures.slice(0, total / min).flatMap(({ test, ids, outcome, detail }) => {
    const text = `${ids.map((id) => `[${id}] `).join('')}${test} (${outcome})\n${clipped(detail.trim(), limit)}`;
    const lines = printable(text).trimEnd().replaceAll('FAILED', 'Failed').split('\n');
    return [...lines.map((line) => `  | ${line}`), ''];
  });
  const rows = [...verdict].map(([id, outcome]) => {
    if (outcome === 'passed') return `${id} PASSED`;
    const worst = failures.find((one) => one.outcome === outcome && one.ids.some((own) => tokenOf(own) === id));
    // A title's own id would only repeat the expectation's.
    const test = worst && tokenOf(printable(worst.test.replace(/::\[[^\]]*\] */, '::')));
    return `${test ? `[${id}]${test}` : id} FAILED (${outcome})`;
  });
  const passed = [...verdict.values()].filter((outcome) => outcome === 'passed').length;
  // The rows that matter come last, since a reader may keep only the end.
  const matters = (row: string): boolean => !row.includes('::') || !row.endsWith(' PASSED');
  const counts = `${passed} passed, ${verdict.size - passed} failed`;
  return [...rows.filter((row) => !matters(row)), ...details, ...rows.filter(matters), counts].join('\n');
}

function clipped(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 2)}\n…\n${text.slice(-limit / 2)}`;
}

/** Reads the verdict back from the text that `reportOf` rendered, for these expectations. */
export function parseVerdict(report: string, agreed: readonly string[]): Verdict {
  const rows = [...report.matchAll(ROW)];
  const idIn = (name: string): string => agreed.map(tokenOf).find((id) => name.startsWith(`[${id}]`)) ?? name;
  return new Map(
    rows.map(([, name = '', how = 'passed']) => [idIn(name), OUTCOMES.find((outcome) => outcome === how) ?? 'error']),
  );
}
