import { plural } from '../../base/text/plural.js';
import type { Proof, ProofFinding, ProofVerdict } from '../types.js';

/** The title of each verdict. */
export const HEADLINES: Record<ProofVerdict, string> = {
  proved: 'Proved',
  needs_review: 'Needs review',
  failed: 'Failed',
};
/** How many findings a report lists. */
export const MOST_FINDINGS = 20;

/** A proof with no findings and no results yet. */
export function emptyProof(command: string[], base: string): Proof {
  return {
    verdict: 'proved',
    findings: [],
    tests: { passed: 0, failed: 0, skipped: 0, added: [], fail_first: [], already_failing: [] },
    mutants: { total: 0, killed: 0, survivors: [], untried: 0 },
    command,
    base,
    notes: [],
  };
}

/** A finding's location as `file:line`, or an empty string if it has none. */
export function placeOf({ file, line }: Pick<ProofFinding, 'file' | 'line'>): string {
  return file === undefined ? '' : line === undefined ? file : `${file}:${line}`;
}

/** Quotes the first few names, and counts the rest. */
export function someNames(names: string[], most = 3): string {
  const more = names.length > most ? ` and ${names.length - most} more` : '';
  const quoted = names.slice(0, most).map((name) => `"${name}"`);
  return quoted.join(', ') + more;
}

/** The labelled lines that summarize a proof. Empty ones are left out. */
export function factsOf({ tests, mutants, command, base }: Proof): [label: string, text: string][] {
  const counts = [
    `${tests.passed} passed`,
    tests.failed && `${tests.failed} failed`,
    tests.skipped && `${tests.skipped} skipped`,
    tests.added.length && `${tests.added.length} new`,
  ];
  const untried = mutants.untried > 0 ? `; no time for ${plural(mutants.untried, 'other')}` : '';
  const facts: [string, string | false][] = [
    ['Command', command.length > 0 && `${command.join(' ')}${base && `, against ${base.slice(0, 10)}`}`],
    ['Tests', tests.passed + tests.failed + tests.skipped > 0 && counts.filter(Boolean).join(', ')],
    ['Fail without the change', tests.fail_first.length > 0 && someNames(tests.fail_first)],
    ['Failed before it too', tests.already_failing.length > 0 && someNames(tests.already_failing, 10)],
    ['Mutants', mutants.total + mutants.untried > 0 && `${mutants.killed} of ${mutants.total} noticed${untried}`],
  ];
  return facts.flatMap(([label, text]) => (text ? [[label, text]] : []));
}
