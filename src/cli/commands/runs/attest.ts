import { displayPath } from '../../../base/fs/paths.js';
import { attest } from '../../../runtime/verify/attestation.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { success } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { report } from './verify.js';

/** Writes a complete run's attestation, unless verification fails. */
export async function attestCommand({ args, options, out }: Invocation<'attest'>): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const result = await attest(runtime, id, options.withPrivate);
  if ('flaws' in result) return report(out, id, result.flaws);
  out.data({ id, ok: true, ...result });
  const next = result.branch
    ? `It is committed. Send it with: git push origin ${result.branch}`
    : 'Commit it with the change.';
  out.say([success(`Wrote ${displayPath(result.file)}. ${next}`)]);
  return EXIT.done;
}
