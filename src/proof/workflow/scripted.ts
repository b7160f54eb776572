// Between a command's result, which a scenario scripts and a run records, and the proof that it stands for.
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

/** A result with no proof of its own means what its exit code does. Throws if it has none. */
export function proofIn(result: CommandResult, command: string[]): Proof {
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

/** What a run records of a real proof, so that a scenario can play it. `relevant` are the passing tests that a criterion could name. */
export function resultOf({ verdict, findings, mutants, exit = 1 }: Proof, relevant?: string[]): CommandResult {
  const proof: ScriptedProof = {
    verdict,
    findings,
    passed: relevant,
    survivors: mutants.survivors.length > 0 ? mutants.survivors : undefined,
  };
  return { exit, output: '', proof };
}

/** A `command` step under which each of the extension's conditions comes out as wanted. Undefined if none is. */
export function scriptedFor(
  wanted: (condition: string) => boolean | 'unknown' | undefined,
): { name: string; proof: ScriptedProof } | undefined {
  const [passes, explained, covers, needsReview] = ['passes', 'explained', 'covers', 'needs_review'].map((name) =>
    wanted(`proof.${name}`),
  );
  if ([passes, explained, covers, needsReview].every((one) => one === undefined)) return undefined;
  const passed = covers === false ? [] : undefined;
  if (passes === false) return { name: TESTS, proof: { verdict: 'failed' } };
  if (explained === false) return { name: TESTS, proof: { verdict: 'needs_review', passed } };
  // This kind needs no reason from the agent.
  return {
    name: TESTS,
    proof: needsReview
      ? { verdict: 'needs_review', findings: [{ kind: 'unreadable_results' }], passed }
      : { verdict: 'proved', passed },
  };
}
