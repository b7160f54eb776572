// Converts between a proof and a command's result, which a scenario scripts and a run records.
import type { CommandResult } from '../../engine/facts.js';
import { emptyProof } from '../report/summary.js';
import type { FindingKind, Proof, ProofVerdict } from '../types.js';
import type { ScriptedProof } from './scripted-schema.js';

/** The workflow's command that the proof runs. */
export const TESTS = 'tests';

const USUAL_KIND: Record<ProofVerdict, FindingKind[]> = {
  proved: [],
  needs_review: ['no_test_fails_first'],
  failed: ['test_failed'],
};

/** The proof in a command's result. If it has none, the exit code decides. Throws if the command did not run. */
export function proofFromResult(result: CommandResult, command: string[]): Proof {
  const output = result.output.trim().slice(-4000);
  if ('error' in result) throw new Error(`The command ${TESTS} ${result.error}${output ? `:\n${output}` : '.'}`);
  const failure = {
    kind: 'command_failed',
    message: `The command ${TESTS} failed with exit code ${result.exit}${output ? ':' : '.'}`,
    output: output || undefined,
  } as const;
  const plain: ScriptedProof = result.exit === 0 ? { verdict: 'proved' } : { verdict: 'failed', findings: [failure] };
  const {
    verdict,
    findings = USUAL_KIND[verdict].map((kind) => ({ kind })),
    passed,
    survivors = [],
  } = (result.proof as ScriptedProof | undefined) ?? plain;
  return {
    ...emptyProof(command, ''),
    verdict,
    findings: findings.map((one) => ({
      message: `The proof found ${one.kind}${'test' in one ? ` in "${one.test}"` : ''}.`,
      ...one,
    })),
    mutants: { total: survivors.length, killed: 0, survivors, untried: 0 },
    passing: passed && { all: passed, touched: passed },
    exit: result.exit,
  };
}

/** Records a real proof so that a scenario can replay it. `relevant` are the passing tests that criteria name. */
export function resultFromProof({ verdict, findings, mutants, exit = 1 }: Proof, relevant?: string[]): CommandResult {
  const survivors = mutants.survivors.length > 0 ? mutants.survivors : undefined;
  return { exit, output: '', proof: { verdict, findings, passed: relevant, survivors } satisfies ScriptedProof };
}

/** A `command` step that gives each of the proof's conditions its wanted value. Undefined if none is wanted. */
export function scriptedFor(
  wanted: (condition: string) => boolean | 'unknown' | undefined,
): { name: string; proof: ScriptedProof } | undefined {
  const reproduces = wanted('proof.reproduces');
  if (reproduces !== undefined) return { name: TESTS, proof: { verdict: reproduces === true ? 'failed' : 'proved' } };
  const [passes, explained, covers, needsReview] = ['passes', 'explained', 'covers', 'needs_review'].map((name) =>
    wanted(`proof.${name}`),
  );
  if ([passes, explained, covers, needsReview].every((one) => one === undefined)) return undefined;
  const passed = covers === false ? [] : undefined;
  if (passes === false) return { name: TESTS, proof: { verdict: 'failed' } };
  if (explained === false) return { name: TESTS, proof: { verdict: 'needs_review', passed } };
  if (!needsReview) return { name: TESTS, proof: { verdict: 'proved', passed } };
  // This kind of finding needs no reason from the agent.
  return { name: TESTS, proof: { verdict: 'needs_review', findings: [{ kind: 'unreadable_results' }], passed } };
}
