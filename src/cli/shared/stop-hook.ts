import { text } from 'node:stream/consumers';
import { messageOf, toUserError } from '../../base/errors.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { ProofCache } from '../../proof/environment/cache.js';
import { jobFor, type ProveOptions } from '../../proof/prove.js';
import { proveChange } from '../../proof/prove-change.js';
import { proofAsMarkdown } from '../../proof/report/markdown.js';
import { HEADLINES } from '../../proof/report/summary.js';
import { ProofSession, withWorkingTree } from '../../proof/suite/session.js';
import type { Proof } from '../../proof/types.js';
import { EXIT } from '../invocation.js';
import type { Output } from '../output.js';

const INSTRUCTION =
  'The change is not proved. Fix each finding. If one is right as it is, change nothing, and tell the user why.';

/**
 * Runs `prove` as Claude Code's Stop hook. It sends the agent back once for each version of the files, and then informs
 * the user instead, so it cannot loop. An error never exits with 2, because that would also send the agent back.
 */
export async function answerStopHook(options: ProveOptions, out: Output): Promise<number> {
  try {
    const session = textAt(tryParseJson(process.stdin.isTTY ? '' : await text(process.stdin)), 'session_id');
    const job = await jobFor(options);
    const cache = new ProofCache(job.env, job.scope.cacheName);
    const answer = await withWorkingTree(job, async (repository, tree) => {
      const key = [session, job.base, tree];
      const known = cache.find<Proof>('session', key)?.value;
      const proof =
        known ?? (await cache.add('session', key, () => ProofSession.with(job, repository, tree, proveChange))).value;
      if (proof.verdict === 'proved' || proof.findings.some(({ kind }) => kind === 'no_change')) return {};
      const agentCanFix =
        !known && proof.findings.some(({ kind }) => !['cannot_run', 'unreadable_results'].includes(kind));
      if (agentCanFix) return { decision: 'block', reason: `${INSTRUCTION}\n\n${proofAsMarkdown(proof)}` };
      const messages = proof.findings.slice(0, 5).map(({ message }) => message);
      return { systemMessage: `runthrough prove: ${HEADLINES[proof.verdict]}. ${messages.join(' ')}` };
    });
    await out.stream(`${JSON.stringify(answer)}\n`);
    return EXIT.done;
  } catch (error) {
    out.warn([`runthrough prove: ${messageOf(toUserError(error))}`]);
    return EXIT.failed;
  }
}
