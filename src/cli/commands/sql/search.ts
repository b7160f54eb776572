import { plural } from '../../../base/text/plural.js';
import { hitsInWords } from '../../../sql/flow/describe.js';
import type { Kind } from '../../../sql/search/searcher.js';
import type { Workspace } from '../../../sql/workspace/workspace.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { styled, warning } from '../../output.js';
import { progressBar, withWorkspace } from './open.js';

export default (invocation: Invocation): Promise<number> =>
  withWorkspace(invocation.flags, (workspace) => (invocation.name === 'index' ? index : search)(workspace, invocation));

async function index(workspace: Workspace, { flags, out }: Invocation): Promise<number> {
  const report = await workspace.index({ local: flags.local, onProgress: progressBar(out) });
  const { tables, values, read, embedded, warnings } = report;
  out.data(report);
  out.warn(warnings.map(warning));
  const anew = `${read.length} read anew${workspace.stock.hasEmbeddings && !flags.local ? `, and ${plural(embedded, 'record')} embedded` : ''}`;
  out.say([
    [styled('green', '✓ '), `The index has ${plural(values, 'value')} of ${plural(tables, 'table')}: ${anew}.`],
  ]);
  return EXIT.done;
}

async function search(workspace: Workspace, { args: [text = ''], flags, out }: Invocation): Promise<number> {
  await workspace.prepare(progressBar(out));
  const hits = await workspace.search(text, {
    kind: flags.kind as Kind,
    limit: flags.limit,
    onWarning: (said) => out.warn([warning(said)]),
  });
  out.data(hits);
  out.say([hitsInWords(hits)]);
  return EXIT.done;
}
