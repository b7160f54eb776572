import { groupBy } from '../../base/group-by.js';
import { sha256 } from '../../base/hash.js';
import { plural } from '../../base/text/plural.js';
import { BLOBS } from '../../store/layout.js';
import { quoteLiteral } from '../db/database.js';
import { isText } from '../schema/table.js';
import type { Hit } from '../search/searcher.js';
import { isSpellingOf, liveSpellings } from '../search/spellings.js';
import { idOf, valueSubject } from '../verify/agreed.js';
import type { Linking } from '../verify/linking.js';
import type { Workspace } from '../workspace/workspace.js';
import { type SqlContext, workspaceOf } from './context.js';
import { asError, forViewing } from './query-tests.js';

type LinkedValue = Pick<Required<Linking>['values'][number], 'column' | 'value'>;
type StoredWarnings = { hash: string; warnings: string[] };

const MAX_COLUMNS = 5;
const MAX_LISTED = 10;

/** A warning for each spelling of these values that their columns have now, and that is not among them. */
export async function otherSpellings(workspace: Workspace, values: LinkedValue[]): Promise<string[]> {
  const catalog = await workspace.sources.catalog();
  const entries = values.flatMap(({ column, value }) => {
    const entry = catalog.column(column);
    return entry && isText(entry.column) ? { entry, value } : [];
  });
  const warnings: string[] = [];
  for (const same of groupBy(entries, ({ entry }) => idOf(entry))) {
    const [{ entry }] = same;
    const known = same.map(({ value }) => value);
    const live = await liveSpellings((sql) => workspace.queryUnguarded(sql), entry, known).catch(asError);
    if ('error' in live) {
      warnings.push(`${idOf(entry)} could not be read for other spellings: ${live.error}`);
      continue;
    }
    for (const { value, count } of live.filter((one) => !known.includes(one.value)).slice(0, MAX_LISTED)) {
      const original = quoteLiteral(known.find((one) => isSpellingOf(value, one)) ?? '');
      // A workspace that indexes no values shows none.
      const subject =
        workspace.config.values.per_column > 0 ? valueSubject(idOf(entry), value) : `A value of ${idOf(entry)}`;
      warnings.push(`${subject} (${plural(count, 'row')}) may be another spelling of ${original}.`);
    }
  }
  return warnings;
}

/** The spellings of a search's best value that the index lacks. */
export function spellingsMissedBy(workspace: Workspace, hits: Hit[]): Promise<string[]> {
  const all = hits.flatMap(({ kind, id, value }) =>
    kind === 'values' && value !== undefined ? { column: id, value } : [],
  );
  const columns = [...new Set(all.map(({ column }) => column))].slice(0, MAX_COLUMNS);
  return otherSpellings(
    workspace,
    all.filter(({ column }) => columns.includes(column)),
  );
}

/** Looks for other spellings of a linking's values, and keeps the warnings for its review. */
export async function recordSpellings(context: SqlContext, { values = [] }: Linking): Promise<void> {
  const warnings = await otherSpellings(await workspaceOf(context), values);
  await context.internals.storeJson(BLOBS.sql('spellings'), {
    hash: sha256(JSON.stringify(values)),
    warnings,
  } satisfies StoredWarnings);
}

/** The warnings that the gate found for these values, or else fresh ones. */
export async function spellingsToShow(context: SqlContext, { values = [] }: Linking): Promise<string[]> {
  const stored = await context.internals.loadJson<StoredWarnings>(BLOBS.sql('spellings'));
  if (stored?.hash === sha256(JSON.stringify(values))) return stored.warnings;
  return forViewing(context, values, async () => otherSpellings(await workspaceOf(context), values));
}
