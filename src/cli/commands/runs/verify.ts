import { RunthroughError } from '../../../base/errors.js';
import { displayPath, projectRoot } from '../../../base/fs/paths.js';
import { chooseRun } from '../../../runtime/choose-run.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { attest, attestationsIn, verifyAttested } from '../../../runtime/verify/attestation.js';
import type { Flaw } from '../../../runtime/verify/verify.js';
import { StoreNotSet } from '../../../store/postgres/address.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, type Output, success } from '../../output.js';
import { openRun, projectRuntime } from '../../shared/open-run.js';

/** Verifies a run from its ledger, or from its attestation if this checkout has no ledger. CI has no shared store either. */
export async function verify({ args: [given], options: { complete }, out }: Invocation<'verify'>): Promise<number> {
  const runtime = runtimeUnlessUnset();
  const checkout = { root: projectRoot(process.cwd()), env: process.env };
  const isAbsent =
    runtime instanceof StoreNotSet ||
    (given === undefined ? (await runtime.listLatest({ limit: 1 })).length === 0 : !(await runtime.has(given)));
  const attested = isAbsent ? await attestationsIn(checkout) : new Map<string, string>();
  const isAttested = given === undefined ? attested.size > 0 : attested.has(given);
  if (!isAbsent || !(complete || isAttested)) {
    if (runtime instanceof StoreNotSet) throw runtime;
    const id = given ?? (await chooseRun(runtime, '.'));
    return report(out, id, await runtime.verify(id, { complete }), complete);
  }
  const ids = [...attested.keys()];
  if (given === undefined && ids.length > 1)
    throw new RunthroughError('usage', `Several runs are attested here. Name one: ${ids.slice(0, 20).join(', ')}.`);
  const id = given ?? ids[0] ?? '';
  const file = attested.get(id);
  const unset = runtime instanceof StoreNotSet ? ` ${runtime.message}` : '';
  const message = `This checkout has no ledger${id && ` of ${id}`}. Complete the run, and commit what "runthrough attest" writes.${unset}`;
  if (file) return report(out, id, await verifyAttested(checkout, id, file), true);
  return report(out, id, [{ kind: 'incomplete', path: '', message }]);
}

function runtimeUnlessUnset(): Runtime | StoreNotSet {
  try {
    return projectRuntime();
  } catch (error) {
    if (error instanceof StoreNotSet) return error;
    throw error;
  }
}

/** Writes a complete run's attestation, unless verification fails. */
export async function attestCommand({ args, options, out }: Invocation<'attest'>): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const result = await attest(runtime, id, options.withPrivate);
  if ('flaws' in result) return report(out, id, result.flaws);
  out.data({ id, ok: true, ...result });
  const { file, branch } = result;
  const next = branch ? `It is committed. Send it with: git push origin ${branch}` : 'Commit it with the change.';
  out.print([success(`Wrote ${displayPath(file)}. ${next}`)]);
  return EXIT.done;
}

function report(out: Output, id: string, flaws: Flaw[], isComplete = false): number {
  out.data({ id, ok: flaws.length === 0, flaws });
  out.print(flaws.map(({ message }) => failure(message.replaceAll('\n', ' '))));
  if (flaws.length > 0) return EXIT.failed;
  const more = isComplete ? ' It is complete, and no file that it could write has changed since.' : '';
  out.print([success(`${id}: the ledger is intact, no lock is broken, and there is no stray artifact.${more}`)]);
  return EXIT.done;
}
