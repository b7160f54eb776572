import { printable } from '../../base/text/printable.js';

/** The worst comes first. Anything but `passed` is red: a test that did not run has shown nothing. */
const OUTCOMES = ['assertion', 'set-up', 'error', 'skipped', 'no test', 'passed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface TestResult {
  /** As `file::name`. */
  test: string;
  /** Its name alone. */
  name: string;
  /** The expectations that it says it tests. */
  ids: string[];
  outcome: Outcome;
  detail: string;
}

/** Outcomes by expectation id. A test that names none stands under its own, which has `::` in it. */
export type Verdict = Map<string, Outcome>;

const ROW = /^(\S+) (?:PASSED|FAILED \(([a-z -]+)\))$/gm;
const DETAIL = { each: 3000, all: 30_000 };

export const tokenOf = (id: string): string => id.replace(/\s/g, '_');
export const isGreen = (verdict: Verdict): boolean =>
  verdict.size > 0 && [...verdict.values()].every((one) => one === 'passed');

/** `agreed` must each have a test. */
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
 * An orchestrator takes the last `N passed` and `N failed` as the counts, and a line that opens `name FAILED` as a failure.
 * So the counts come last, zeros too, and nothing that a test printed can look like a row.
 */
export function reportOf(results: readonly TestResult[], verdict: Verdict): string {
  const failures = results.filter(({ outcome }) => outcome !== 'passed');
  const room = Math.max(200, Math.min(DETAIL.each, DETAIL.all / failures.length));
  const details = failures.slice(0, DETAIL.all / 200).flatMap(({ test, ids, outcome, detail }) => {
    const text = `${ids.map((id) => `[${id}] `).join('')}${test} (${outcome})\n${clipped(detail.trim(), room)}`;
    return [
      ...printable(text)
        .trimEnd()
        .replaceAll('FAILED', 'Failed')
        .split('\n')
        .map((line) => `  | ${line}`),
      '',
    ];
  });
  const rows = [...verdict].map(([id, outcome]) => `${id} ${outcome === 'passed' ? 'PASSED' : `FAILED (${outcome})`}`);
  const passed = [...verdict.values()].filter((outcome) => outcome === 'passed').length;
  // The rows that matter come last, since a reader may keep only the end.
  const isOwn = (row: string): boolean => !row.includes('::') || !row.endsWith(' PASSED');
  return [
    ...rows.filter((row) => !isOwn(row)),
    ...details,
    ...rows.filter(isOwn),
    `${passed} passed, ${verdict.size - passed} failed`,
  ].join('\n');
}

function clipped(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most / 2)}\n…\n${text.slice(-most / 2)}`;
}

export function verdictIn(report: string): Verdict {
  const rows = [...report.matchAll(ROW)];
  return new Map(
    rows.map(([, id = '', how = 'passed']) => [id, OUTCOMES.find((outcome) => outcome === how) ?? 'error']),
  );
}
