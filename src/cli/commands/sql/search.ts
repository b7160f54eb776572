import { plural } from '../../../base/text/plural.js';
import { describeHits, describeIndexAge } from '../../../sql/flow/describe.js';
import type { Kind } from '../../../sql/search/searcher.js';
import type { Invocation } from '../../invocation.js';
import { styled, success, warning } from '../../output.js';
import { inWorkspace, progressBar } from '../../shared/sql-workspace.js';

/** Brings the value index and the vector store up to date. */
export const index = inWorkspace(async (workspace, { options, out }: Invocation<'sql index'>) => {
  const report = await workspace.index({ local: options.local, onProgress: progressBar(out) });
  const { tables, values, read, embedded, warnings } = report;
  out.data(report);
  out.warn(warnings.map(warning));
  const work = `${read.length} read again${workspace.sources.hasEmbeddings && !options.local ? `, and ${plural(embedded, 'record')} embedded` : ''}`;
  out.print([success(`The index has ${plural(values, 'value')} of ${plural(tables, 'table')}: ${work}.`)]);
});

/** Searches the workspace, and prints the hits. */
export const search = inWorkspace(async (workspace, { args: [text], options, out }: Invocation<'sql search'>) => {
  await workspace.prepare(progressBar(out));
  const hits = await workspace.search(text, {
    kind: options.kind as Kind,
    limit: options.limit,
    onWarning: (message) => out.warn([warning(message)]),
  });
  out.data(hits);
  const indexedAt = (options.kind ?? 'values') === 'values' && workspace.indexedAt();
  out.print([describeHits(hits), ...(indexedAt ? ['', styled('dim', describeIndexAge(indexedAt))] : [])]);
});
