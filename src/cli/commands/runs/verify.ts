import { RunthroughError } from '../../../base/errors.js';
import { chooseRun } from '../../../runtime/choose-run.js';
import { attestationsIn, verifyAttested } from '../../../runtime/verify/attestation.js';
import type { Flaw } from '../../../runtime/verify/verify.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, type Output, success } from '../../output.js';
import { projectRuntime } from '../../shared/open-run.js';

/** Verifies a run from its ledger, or from its attestation if this checkout has no ledger. */
export async function verify({ args: [given], options: { complete }, out }: Invocation<'verify'>): Promise<number> {
  const runtime = projectRuntime();
  const checkout = { root: runtime.root, env: process.env };
  const isAbsent = given === undefined ? (await runtime.list()).length === 0 : !(await runtime.has(given));
  const attested = isAbsent ? await attestationsIn(checkout) : new Map<string, string>();
  const isAttested = given === undefined ? attested.size > 0 : attested.has(given);
  if (!isAbsent || !(complete || isAttested)) {
    const id = given ?? (await chooseRun(runtime, '.'));
    return report(out, id, await runtime.verify(id, { complete }), complete);
  }
  if (given === undefined && attested.size > 1)
    throw new RunthroughError(
      'usage',
      `Several runs are attested here. Name one: ${[...attested.keys()].slice(0, 20).join(', ')}.`,
    );
  const id = given ?? [...attested.keys()].join();
  const file = attested.get(id);
  const message = `This checkout has no ledger${id && ` of ${id}`}. Complete the run, and commit what "runthrough attest" writes.`;
  return report(
    out,
    id,
    file ? await verifyAttested(checkout, id, file) : [{ kind: 'incomplete', path: '', message }],
    true,
  );
}

export function report(out: Output, id: string, flaws: Flaw[], isComplete = false): number {
  out.data({ id, ok: flaws.length === 0, flaws });
  out.say(flaws.map(({ message }) => failure(message.replaceAll('\n', ' '))));
  if (flaws.length > 0) return EXIT.failed;
  const more = isComplete ? ' It is complete, and each file that it could write is as it ended.' : '';
  out.say([success(`${id}: the ledger is whole, every lock holds, and no artifact is stray.${more}`)]);
  return EXIT.done;
}
