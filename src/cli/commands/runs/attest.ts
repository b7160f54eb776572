import { displayPath } from '../../../base/fs/paths.js';
import { attest as write } from '../../../runtime/verify/attestation.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { report } from './verify.js';

export default async function attest({ args, flags, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const result = await write(runtime, id, flags.withPrivate);
  if ('flaws' in result) return report(out, id, result.flaws);
  out.data({ id, ok: true, ...result });
  const next = result.branch
    ? `It is committed. Send it with: git push origin ${result.branch}`
    : 'Commit it with the change.';
  out.say([[styled('green', '✓ '), `Wrote ${displayPath(result.file)}. ${next}`]]);
  return EXIT.done;
}
