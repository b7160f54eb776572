// The proof that a gate, a tool or a view goes by.

import { phaseState } from '../../engine/state.js';
import type { ExtensionContext } from '../../runtime/extensions/types.js';
import { BLOBS } from '../../store/layout.js';
import { type ExtensionCondition, leavesIn } from '../../workflow/condition.js';
import { lookUp, type Phase } from '../../workflow/workflow.js';
import type { ProofSettings } from '../settings.js';
import type { Proof } from '../types.js';
import { type CriterionStatus, statusOf } from './criteria.js';
import { proofIn, resultOf, TESTS } from './scripted.js';

export type ProofContext = ExtensionContext<ProofSettings>;

/** The blob with the proof that a gate last went by. */
const LATEST = BLOBS.proof('latest');

const NO_REPOSITORY =
  'The tests pass, but the run did not begin at a git commit, so they cannot be compared with the old ones.';

/** The real proofs behind the results that `commandThrough` remembers. */
const proofs = new WeakMap<object, Proof>();

export function conditionsOf(phases: Phase[], name = ''): ExtensionCondition[] {
  return leavesIn(phases).filter(
    (leaf): leaf is ExtensionCondition => leaf.kind === 'extension' && leaf.name.startsWith(`proof.${name}`),
  );
}

/** Throws if the tests cannot be run, which is no fault of the change. */
export async function currentProof(context: ProofContext): Promise<Proof> {
  const { internals, settings = {} } = context;
  const command = lookUp(internals.run.workflow.commands, TESTS)?.argv ?? [];
  const result = await internals.commandThrough(TESTS, async () => {
    const proof = await (await import('./in-run.js')).proveRun(internals, settings);
    if (!proof) {
      const plain = await context.command(TESTS);
      const findings = [{ kind: 'no_repository', message: NO_REPOSITORY }];
      return 'exit' in plain && plain.exit === 0 ? { ...plain, proof: { verdict: 'needs_review', findings } } : plain;
    }
    const obstacle = proof.findings.find(({ kind }) => kind === 'cannot_run');
    if (obstacle) return { error: `cannot run. ${obstacle.message.replace(/\.$/, '')}`, output: obstacle.output ?? '' };
    const recorded = resultOf(
      proof,
      criteriaOf(context, proof)?.flatMap(({ test }) => test ?? []),
    );
    proofs.set(recorded, proof);
    return recorded;
  });
  return proofs.get(result) ?? proofIn(result, command);
}

const saved = new WeakSet<Proof>();

/** As `currentProof`, and reviewers are shown this one from now on. */
export async function gateProof(context: ProofContext): Promise<Proof> {
  const proof = await currentProof(context);
  if (!saved.has(proof)) await context.internals.storeJson(LATEST, proof);
  saved.add(proof);
  return proof;
}

/** It runs nothing. */
export function latestProof({ internals }: ProofContext): Promise<Proof | undefined> {
  return internals.loadJson(LATEST);
}

/** The text of the files that the workflow gives to one of the conditions. Each is empty if it is missing. */
export function textsFor({ internals }: ProofContext, condition: string): string[] {
  const [leaf] = conditionsOf(internals.run.workflow.phases, condition);
  return [leaf?.args ?? []].flat().map((path) => internals.artifacts().get(String(path))?.text ?? '');
}

/** Undefined if there are no requirements, or the names of the tests are not known. */
export function criteriaOf(context: ProofContext, { passing }: Proof): CriterionStatus[] | undefined {
  const [requirements, plan = ''] = textsFor(context, 'covers');
  return requirements && passing ? statusOf(requirements, plan, passing) : undefined;
}

/** Whether a person has approved these very files at a gate that showed them the proof. */
export async function wasReviewed({ internals }: ProofContext): Promise<boolean> {
  const { workflow, state } = internals.run;
  for (const phase of workflow.phases) {
    const { approval } = phaseState(state, phase.id);
    if (approval?.auto !== false || approval.tree === undefined || conditionsOf([phase]).length === 0) continue;
    if ((await internals.changedSince(approval.tree)).length === 0) return true;
  }
  return false;
}
