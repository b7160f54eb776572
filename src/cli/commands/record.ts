import { dirname } from 'node:path';
import { displayPath } from '../../base/fs/paths.js';
import { recordRun } from '../../scenario/record/record.js';
import { describeVisit } from '../../scenario/trace.js';
import { EXIT, type Invocation } from '../invocation.js';
import { styled } from '../output.js';
import { openRun } from '../shared/open-run.js';
import { suggestions } from '../views/suggestions.js';

export default async function record({ args, flags, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const result = await recordRun(runtime, id, {
    out: flags.out ?? '',
    workflow: flags.workflow,
    withPrivate: flags.withPrivate,
  });
  const folder = displayPath(dirname(result.file));
  const passes = result.status === 'passed';
  out.data({ id, ...result });
  out.say([
    passes
      ? [
          styled('green', '✓ '),
          `Recorded ${id} in ${folder}, and it passes: ${result.walk.map(describeVisit).join(' → ')}`,
        ]
      : [
          styled('red', '✗ '),
          `Recorded ${id} in ${folder}, but it does not play as the run went. The workflow may have changed since, or the run met what no scenario can hold; see docs/guides/testing.md.\n${result.message}`,
        ],
    styled('dim', 'Known secrets are masked. Read its files before you commit them.'),
    ...suggestions('To play it', [[['test', folder], '']]),
  ]);
  return passes ? EXIT.done : EXIT.failed;
}
