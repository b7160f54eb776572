import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { type ProveOptions, prove } from '../../proof/prove.js';
import { proofAsMarkdown } from '../../proof/report/markdown.js';
import { FINDING_KINDS, type Proof, type ProofVerdict } from '../../proof/types.js';
import type { CiAnnotation } from '../../scenario/reporters/annotations.js';
import { EXIT, type Invocation } from '../invocation.js';
import { withAnnotations } from '../shared/annotations.js';
import { answerStopHook } from '../shared/stop-hook.js';
import { proofLines } from '../views/proof.js';

const EXITS: Record<ProofVerdict, number> = { proved: EXIT.done, needs_review: EXIT.waiting, failed: EXIT.failed };
const LEVELS: Record<ProofVerdict, CiAnnotation['level']> = {
  proved: 'notice',
  needs_review: 'warning',
  failed: 'error',
};

/** Checks that a change is tested. The exit code follows the verdict. */
export async function proveCommand(invocation: Invocation<'prove'>): Promise<number> {
  const { args, options, out } = invocation;
  const { base, refactor, mutants, mutantSeconds, minScore, timeout } = options;
  const request: ProveOptions = { command: args[0], base, refactor, mutants, mutantSeconds, minScore, timeout };
  if (options.stopHook) return answerStopHook(request, out);
  return withAnnotations(invocation, async (annotations) => {
    const proof = await out.whileWorking((onProgress) => prove({ ...request, onProgress }));
    const markdown = `## Proof\n\n${proofAsMarkdown(proof)}`;
    out.data(proof);
    out.print(options.markdown ? [markdown] : proofLines(proof));
    annotations.push(...annotationsOf(proof));
    if (options.github && process.env.GITHUB_STEP_SUMMARY)
      appendFileSync(process.env.GITHUB_STEP_SUMMARY, `${markdown}\n`);
    return EXITS[proof.verdict];
  });
}

function annotationsOf({ findings, mutants }: Proof): CiAnnotation[] {
  const top = gitLayoutOf('.', process.env)?.top ?? '.';
  return [
    ...findings.map(({ kind, file = '.', line, message, output }): CiAnnotation => {
      const [level, title] = [LEVELS[FINDING_KINDS[kind]], kind.replaceAll('_', ' ')];
      return { level, file: join(top, file), line, title, message: output ? `${message}\n${output}` : message };
    }),
    ...mutants.survivors.map(({ file, line, description }): CiAnnotation => {
      const message = `No test notices when ${description}.`;
      return { level: 'notice', file: join(top, file), line, title: 'surviving mutant', message };
    }),
  ];
}
