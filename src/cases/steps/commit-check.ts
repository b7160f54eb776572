import type { CommitResult, CommitStatus, Ref } from '../drivers/driver.js';
import { ifFound } from '../errors.js';
import { Difference, type Execution } from '../execute/execution.js';
import type { Snapshot, TestReference } from '../predict/token.js';
import { same, shown } from '../values.js';

export interface Staged {
  readonly token: TestReference;
  /** For a version, its lineage's head. */
  readonly before: Snapshot | undefined;
  /** Whether the commit adds a version to its lineage. */
  readonly isVersioned: boolean;
}

export interface CommitPlan {
  readonly status: CommitStatus;
  /** Why the model predicts that status. */
  readonly why: string;
  readonly staged: readonly Staged[];
}

export async function executeCommit(run: Execution, { status, why, staged }: CommitPlan): Promise<void> {
  const { driver, registry, step } = run;
  const versions = new Map<Snapshot, unknown>();
  for (const { before } of staged) if (before) versions.set(before, (await run.read(before)).version);

  if (run.litter) for (const { token } of staged) await run.litter.mayWrite(token.expected);
  const result = await driver.commit();
  if (step.error !== undefined) return;
  if (result.status !== status) {
    const reason = result.reason ? ` ${result.reason}` : '';
    const since = status === 'complete' ? '' : `, though ${why}`;
    throw new Difference(`The commit ended in another way${since}.${reason}`, {
      expected: status,
      actual: result.status,
    });
  }
  const saved = pair(run, status === 'rejected' ? [] : staged, result);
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
    const isNew = !same(version, versions.get(before));
    if (isNew === (isVersioned && status !== 'rejected')) continue;
    const [expected, why] = isNew
      ? [shown(versions.get(before)), 'It has a new version, though nothing that defines it was to change.']
      : [`other than ${shown(version)}`, 'It was changed, and has no new version.'];
    throw new Difference(why, { entity: head, expected, actual: shown(version) });
  }
}

/** By identity. Keys would pair two versions of one lineage wrongly, and hide a result that belongs to another entity. */
function pair({ registry }: Execution, staged: readonly Staged[], result: CommitResult): Map<Snapshot, Ref> {
  const left = new Map(result.saved.map((one) => [one.staged, one.saved]));
  const paired = new Map<Snapshot, Ref>();
  for (const { token, before } of staged) {
    const entity = token.expected;
    const ref = registry.resolve(entity);
    const saved = left.get(ref);
    if (saved === undefined) throw new Difference('The commit gave no result for it.', { entity });
    const lineage = before && registry.resolve(before);
    if (lineage !== undefined && saved !== lineage) {
      throw new Difference('The version was saved outside its lineage.', { entity, expected: lineage, actual: saved });
    }
    paired.set(entity, saved);
    left.delete(ref);
  }
  for (const ref of left.keys()) {
    throw new Difference('The commit saved it, and should not have.', { entity: registry.whose(ref) ?? ref });
  }
  return paired;
}

async function checkUnsaved(run: Execution, entity: Snapshot, before: Snapshot | undefined): Promise<void> {
  await run.compare(entity);
  const found = before ? undefined : await ifFound(run.driver.lookup(entity.type, entity.key));
  if (found !== undefined) throw new Difference('The commit was rejected, and yet saved it.', { entity });
}
