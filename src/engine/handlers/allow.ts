import { ACCESS_KINDS, type AccessByKind, accessError, accessesOf } from '../../workflow/sandbox.js';
import { covers } from '../../workflow/workflow.js';
import { openViolations } from '../rules/violations.js';
import { Refusal, type Transaction } from '../transaction.js';

/** Widens the sandbox for the rest of the run. Allowing a path also accepts what was written there before. */
export function allow(tx: Transaction, request: AccessByKind & { note?: string }): void {
  tx.requireOpen('allow anything');
  const { actor } = tx;
  const phase = tx.phase.id;
  const wanted = accessesOf(request);
  if (wanted.length === 0)
    throw new Refusal('invalid_argument', `Say what to allow, with one of: ${ACCESS_KINDS.join(', ')}.`);
  for (const access of wanted) {
    const remedy = accessError(access);
    if (remedy) throw new Refusal('invalid_argument', `Cannot allow "${access.target.slice(0, 200)}". ${remedy}`);
    tx.record({ event: 'sandbox.allowed', phase, actor, ...access, note: request.note || undefined });
  }
  const isAllowed = (path: string): boolean => request.write !== undefined && covers(`${request.write}/`, path);
  const paths = openViolations(tx).flatMap(({ path }) => (isAllowed(path) ? [path] : []));
  if (paths.length > 0) tx.record({ event: 'guard.accepted', phase, actor, paths });
}
