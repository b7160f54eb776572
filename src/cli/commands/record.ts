import { dirname } from 'node:path';
import { displayPath } from '../../base/fs/paths.js';
import { recordRun } from '../../scenario/record/record.js';
import { describeVisit } from '../../scenario/trace.js';
import { EXIT, type Invocation } from '../invocation.js';
import { failure, styled, success } from '../output.js';
import { openRun } from '../shared/open-run.js';
import { suggestions } from '../views/suggestions.js';

/** Writes a run as a scenario. It fails if that scenario does not pass. */
export async function record({ args, options, out }: Invocation<'record'>): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const { workflow, withPrivate } = options;
  const result = await recordRun(runtime, id, { out: options.out, workflow, withPrivate });
  const folder = displayPath(dirname(result.file));
  const passes = result.status === 'passed';
  out.data({ id, ...result });
  out.print([
    passes
      ? success(`Recorded ${id} in ${folder}, and it passes: ${result.walk.map(describeVisit).join(' → ')}`)
      : failure(
          `Recorded ${id} in ${folder}, but it does not reproduce the run. The workflow may have changed since, or the run did something that a scenario cannot express; see docs/guides/testing.md.\n${result.message}`,
        ),
    styled('dim', 'Known secrets are masked. Read its files before you commit them.'),
    ...suggestions('To run it', [[['test', folder], '']]),
  ]);
  return passes ? EXIT.done : EXIT.failed;
}
