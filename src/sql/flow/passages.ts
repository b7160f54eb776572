import { messageOf } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import { listPassage, type Passage } from '../../runtime/extensions/passage.js';
import { renderWithin } from '../schema/render.js';
import { describeMemory } from '../store/memory.js';
import { FILES, hasArtifact, type SqlContext, workspaceOf } from './context.js';
import { type CteTests, ctesOf, queryOf } from './ctes.js';
import { exportViews } from './datamart.js';
import { describeHit, testPassage } from './describe.js';
import { earlierRunSections } from './follow-up.js';
import { linkingIfAny, promotedTables } from './linking.js';
import { linkingViews } from './linking-views.js';
import { previewPassages, previewToShow } from './preview.js';
import { forViewing, type QueryTestResult, readGenerated, testQuery } from './query-tests.js';
import { isNamedBy, recall, unseenMemories } from './recall.js';
import { newFormulas } from './saving.js';

const SCHEMA_BYTES = 30_000;

/** Sections of the agent's task document. Of the schema, they show only the promoted tables. */
export async function sections(context: SqlContext): Promise<Passage[]> {
  if (context.phase === 'datamart') return [{ title: 'New formulas', body: bullets(await newFormulas(context)) }];
  return [...earlierRunSections(context), ...(await phaseSections(context))];
}

async function phaseSections(context: SqlContext): Promise<Passage[]> {
  const workspace = await workspaceOf(context);
  if (context.phase === 'memory') {
    const hits = await recall(context);
    return [{ title: 'Earlier decisions that may apply', body: bullets(hits.map(describeHit)) || 'There are none.' }];
  }
  if (context.phase === 'clarify') {
    const hits = [];
    for (const kind of ['evidence', 'formula'] as const)
      hits.push(...(await workspace.search(context.task, { kind, limit: 3 })));
    return [{ title: 'Notes and formulas that may be relevant', body: bullets(hits.map(describeHit)) }];
  }
  const applied = [...(await appliedMemories(context)), ...(await unseenMemories(context))];
  const linking = linkingIfAny(context) ?? context.settings?.follows?.linking;
  if (!linking && context.decisions('table_promoted').length === 0) return applied;
  const tables = promotedTables(context, await workspace.sources.catalog(), linking);
  const last = context.phase === 'final_sql' ? (await ctesOf(context)).ctes.at(-1) : undefined;
  return [
    ...applied,
    { title: 'The promoted tables', body: renderWithin(tables, await workspace.examples(), SCHEMA_BYTES) },
    { title: 'The confirmed CTEs, to copy', body: last && last.error === undefined ? fenced(last.clause) : '' },
  ];
}

/** Shows memories as they were saved, because that is what the reviewer approved. The agent wrote the detail. */
async function appliedMemories(context: SqlContext): Promise<Passage[]> {
  const applied = context.decisions('memory_applied').map(({ subject }) => subject);
  if (applied.length === 0) return [];
  const { memory } = await workspaceOf(context);
  const body = await memory.list().then(
    (all) => bullets(all.filter((one) => applied.some((subject) => isNamedBy(subject, one))).map(describeMemory)),
    (error) => `They cannot be read now: ${messageOf(error)}`,
  );
  return [{ title: 'The applied decisions as they were saved, which override any other wording', body }];
}

/** What the reviewer is shown in each phase. */
export async function views(context: SqlContext): Promise<Passage[]> {
  const { phase, confirming } = context;
  if (phase === 'memory') {
    const applied = context.decisions('memory_applied').map(({ subject }) => subject);
    const lines = (await recall(context)).map(
      (hit) => `${applied.includes(hit.id) ? 'Applied' : 'Not applied'}: ${describeHit(hit)}`,
    );
    return lines.length > 0 ? [listPassage('Earlier decisions', lines)] : [];
  }
  if (phase === 'schema_linking' || phase === 'synthesis') return linkingViews(context);
  if (phase === 'final_sql' && hasArtifact(context, FILES.final))
    return previewPassages(context, await previewToShow(context));
  if (phase === 'datamart') return exportViews(context);
  const passages: Passage[] = [];
  for (const cte of phase === 'cte' ? (await ctesOf(context)).ctes : []) {
    if (confirming !== undefined && confirming !== cte.file) continue;
    const saved = readGenerated<CteTests>(context, FILES.tests)?.ctes.find(({ name }) => name === cte.name);
    if (!(await workspaceOf(context)).queries.allows('cte_test')) continue;
    const result =
      cte.error === undefined ? await resultToShow(context, queryOf(cte), saved) : { hash: '', error: cte.error };
    passages.push(testPassage(`${cte.name}, from our own run of it`, result));
  }
  return passages;
}

/** The saved result if it is for this exact query, or else a fresh one. */
async function resultToShow(context: SqlContext, sql: string, saved?: QueryTestResult): Promise<QueryTestResult> {
  return saved?.hash === sha256(sql) ? saved : forViewing(context, sql, () => testQuery(context, sql));
}
