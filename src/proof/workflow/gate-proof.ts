import type { CommandResult } from '../../engine/facts.js';
import { phaseState } from '../../engine/state.js';
import type { ExtensionContext } from '../../runtime/extensions/types.js';
import { BLOBS } from '../../store/layout.js';
import { type ExtensionCondition, leavesIn } from '../../workflow/condition.js';
import { lookUp, type Phase } from '../../workflow/workflow.js';
import type { ProofSettings } from '../settings.js';
import type { Proof } from '../types.js';
import { type CriterionStatus, criteriaStatus } from './criteria.js';
import { proofFromResult, resultFromProof, TESTS } from './scripted.js';

/** What the runtime gives to the proof's extension. */
export type ProofContext = ExtensionContext<ProofSettings>;

/** The blob that holds the last proof that a gate used. */
const LATEST = BLOBS.proof('latest');
const REPRODUCTION = BLOBS.proof('reproduction');

const NO_REPOSITORY =
  'The tests pass, but the run did not begin at a git commit, so they cannot be compared with the old ones.';

/** The full proofs behind the command results that `commandThrough` caches. */
const proofs = new WeakMap<object, Proof>();

/** The conditions in these phases' gates that prove a change, or else the one with this name. */
export function conditionsOf(phases: Phase[], name?: string): ExtensionCondition[] {
  const isWanted = (one: string): boolean =>
    name ? one === `proof.${name}` : one.startsWith('proof.') && one !== 'proof.reproduces';
  return leavesIn(phases).filter(
    (leaf): leaf is ExtensionCondition => leaf.kind === 'extension' && isWanted(leaf.name),
  );
}

/** The reproduction that a gate has passed, unless its phase has been reopened since. This runs nothing. */
export async function passedReproduction({ internals }: ProofContext): Promise<Proof | undefined> {
  const { workflow, state } = internals.run;
  const hasPassed = ({ id }: Phase): unknown => phaseState(state, id).approval ?? (id === state.phase && state.review);
  const isThere = conditionsOf(workflow.phases.filter(hasPassed), 'reproduces').length > 0;
  return isThere ? internals.loadJson(REPRODUCTION) : undefined;
}

/** Runs the new tests on the old code. With `isForGate`, they are the ones that later proofs hold to. */
export async function currentReproduction(context: ProofContext, isForGate: boolean): Promise<Proof> {
  const { internals, settings = {} } = context;
  const [notes = ''] = conditionFileTexts(context, 'reproduces');
  const proof = await throughCommand(context, async () =>
    resultOf(await (await import('./in-run.js')).reproduceInRun(internals, settings, notes)),
  );
  if (isForGate) await internals.storeJson(REPRODUCTION, proof);
  return proof;
}

/** The proof that `work` gives, unless the command's result is scripted. */
async function throughCommand({ internals }: ProofContext, work: () => Promise<CommandResult>): Promise<Proof> {
  const result = await internals.commandThrough(TESTS, work);
  return proofs.get(result) ?? proofFromResult(result, lookUp(internals.run.workflow.commands, TESTS)?.argv ?? []);
}

function resultOf(proof: Proof, coveringTests?: string[]): CommandResult {
  const obstacle = proof.findings.find(({ kind }) => kind === 'cannot_run');
  if (obstacle) return { error: `cannot run. ${obstacle.message.replace(/\.$/, '')}`, output: obstacle.output ?? '' };
  const recorded = resultFromProof(proof, coveringTests);
  proofs.set(recorded, proof);
  return recorded;
}

/** Proves the current files. Throws if the tests cannot be run, since the change is not to blame for that. */
export function currentProof(context: ProofContext): Promise<Proof> {
  const { internals, settings = {} } = context;
  return throughCommand(context, async () => {
    const { locked } = (await passedReproduction(context)) ?? {};
    const proof = await (await import('./in-run.js')).proveRun(internals, settings, locked);
    if (proof)
      return resultOf(
        proof,
        criteriaOf(context, proof)?.flatMap(({ test }) => test ?? []),
      );
    const plain = await context.command(TESTS);
    const findings = [{ kind: 'no_repository', message: NO_REPOSITORY }];
    return 'exit' in plain && plain.exit === 0 ? { ...plain, proof: { verdict: 'needs_review', findings } } : plain;
  });
}

const saved = new WeakSet<Proof>();

/** Proves the current files for a gate, and stores the result as the proof that reviewers are shown. */
export async function gateProof(context: ProofContext): Promise<Proof> {
  const proof = await currentProof(context);
  if (!saved.has(proof)) await context.internals.storeJson(LATEST, proof);
  saved.add(proof);
  return proof;
}

/** The last proof that a gate used. This runs nothing. */
export function latestProof({ internals }: ProofContext): Promise<Proof | undefined> {
  return internals.loadJson(LATEST);
}

/** The text of the files that the workflow gives to one of the conditions. Each is empty if it is missing. */
export function conditionFileTexts({ internals }: ProofContext, condition: string): string[] {
  const [leaf] = conditionsOf(internals.run.workflow.phases, condition);
  return [leaf?.args ?? []].flat().map((path) => internals.artifacts().get(String(path))?.text ?? '');
}

/** The status of each criterion. Undefined if there are no requirements, or the names of the tests are unknown. */
export function criteriaOf(context: ProofContext, { passing }: Proof): CriterionStatus[] | undefined {
  const [requirements, plan = ''] = conditionFileTexts(context, 'covers');
  return requirements && passing ? criteriaStatus(requirements, plan, passing) : undefined;
}

/** Whether a person has approved exactly these files at a gate that showed them the proof. */
export async function wasReviewed({ internals }: ProofContext): Promise<boolean> {
  const { workflow, state } = internals.run;
  for (const phase of workflow.phases) {
    const { approval } = phaseState(state, phase.id);
    if (approval?.auto !== false || approval.tree === undefined || conditionsOf([phase]).length === 0) continue;
    if ((await internals.changedSince(approval.tree)).length === 0) return true;
  }
  return false;
}
