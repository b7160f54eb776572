import type { CommitResult, CommitStatus, Ref } from '../drivers/driver.js';
import { findLack } from '../drivers/lacks.js';
import { ifFound } from '../errors.js';
import { type CaseExecution, PredictionMismatch } from '../execute/execution.js';
import type { RefRegistry } from '../execute/registry.js';
import type { Snapshot, TestReference } from '../predict/token.js';
import { isEqual, repr } from '../values.js';

/** The prediction for one staged entity in a commit. */
export interface StagedPrediction {
  readonly token: TestReference;
  /** For a version, the head of its lineage before the commit. */
  readonly before: Snapshot | undefined;
  /** Whether the commit adds a version to its lineage. */
  readonly isVersioned: boolean;
}

/** What the `commit` adder predicts, for its executor to check. */
export interface PredictedCommit {
  readonly status: CommitStatus;
  /** Why the model predicts that status. */
  readonly why: string;
  readonly staged: readonly StagedPrediction[];
}

/** Commits, and then checks the status, and the reference, content and version of each staged entity. */
export async function executeCommit(run: CaseExecution, { status, why, staged }: PredictedCommit): Promise<void> {
  const { driver, registry, step } = run;
  const versions = new Map<Snapshot, unknown>();
  for (const { before } of staged) if (before) versions.set(before, (await run.read(before)).version);

  if (run.cleanup) for (const { token } of staged) await run.cleanup.track(token.expected);
  const result = await driver.commit();
  if (step.error !== undefined) return;
  if (result.status !== status) {
    const reason = result.reason ? ` ${result.reason}` : '';
    const since = status === 'complete' ? '' : `, although ${why}`;
    const message = `The commit has an unexpected status${since}.${reason}`;
    throw new PredictionMismatch(message, { expected: status, actual: result.status });
  }
  const saved = pair(registry, status === 'rejected' ? [] : staged, result);
  for (const { source, expected } of step.moved) {
    const ref = saved.get(source) ?? registry.resolve(source);
    registry.record(expected, ref, source.entity);
  }

  for (const { token, before, isVersioned } of staged) {
    const head = status === 'rejected' ? before : registry.latest(token.expected.entity);
    if (status === 'rejected') await checkUnsaved(run, token.expected, before);
    if (!head) continue;
    const { version } = await run.compare(head);
    if (!before || versions.get(before) === undefined) continue;
    const isNew = !isEqual(version, versions.get(before));
    if (isNew === (isVersioned && status !== 'rejected')) continue;
    if (isNew && status !== 'rejected' && findLack(driver, `exact versions of ${head.type}`)) continue;
    const [expected, why] = isNew
      ? [repr(versions.get(before)), 'It has a new version, but no property or definitional link changed.']
      : [`other than ${repr(version)}`, 'It was changed, but has no new version.'];
    throw new PredictionMismatch(why, { entity: head, expected, actual: repr(version) });
  }
}

/** Pairs staged and saved entities by reference. Keys would confuse two versions, and hide a misattributed result. */
function pair(registry: RefRegistry, staged: readonly StagedPrediction[], result: CommitResult): Map<Snapshot, Ref> {
  const remaining = new Map(result.saved.map((entry) => [entry.staged, entry.saved]));
  const paired = new Map<Snapshot, Ref>();
  for (const { token, before } of staged) {
    const entity = token.expected;
    const ref = registry.resolve(entity);
    const saved = remaining.get(ref);
    if (saved === undefined) throw new PredictionMismatch('The commit gave no result for it.', { entity });
    const lineage = before && registry.resolve(before);
    if (lineage !== undefined && saved !== lineage) {
      const details = { entity, expected: lineage, actual: saved };
      throw new PredictionMismatch('The version was saved outside its lineage.', details);
    }
    paired.set(entity, saved);
    remaining.delete(ref);
  }
  for (const ref of remaining.keys()) {
    throw new PredictionMismatch('The commit saved it unexpectedly.', { entity: registry.snapshotOf(ref) ?? ref });
  }
  return paired;
}

async function checkUnsaved(run: CaseExecution, entity: Snapshot, before: Snapshot | undefined): Promise<void> {
  await run.compare(entity);
  const found = before ? undefined : await ifFound(run.driver.lookup(entity.type, entity.key));
  if (found !== undefined) throw new PredictionMismatch('The commit was rejected, but saved it.', { entity });
}
