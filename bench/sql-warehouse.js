import { join } from 'node:path';
import { loadWorkflow, Runtime } from '../dist/index.js';
import { median } from './measure.js';
import { workspaceOf } from './sql-sets.js';

const TABLES = 2000;
const by = { name: 'owner', atTerminal: true };

/** A run in which the reviewer promotes as many tables as a widget can offer. */
async function largestDocument(root, tables) {
  const runtime = new Runtime({ root, scratch: true });
  await runtime.start((await loadWorkflow('nl2sql', { root })).workflow, {
    id: 'r',
    task: 'All measures',
    tier: 'careful',
    by,
  });
  const sizes = [];
  const act = async (kind, more) => {
    const { reasons } = await runtime.execute('r', kind === 'complete' ? { kind } : { kind, by, ...more });
    if (reasons.length > 0) throw new Error(reasons.join());
    sizes.push(Buffer.byteLength(await runtime.taskDocument('r')));
  };
  const confirm = async (artifact, text, decision) => {
    await runtime.write('r', `runs/r/${artifact}`, text);
    await runtime.call('r', 'reviewer_confirm', { title: 'So?', artifact, decision });
    await act('answer', { answer: { confirm: true } });
    await act('complete');
  };
  for (const kind of ['complete', 'approve', 'complete']) await act(kind);
  await confirm('question.md', '## Assumptions\n\nNone.', 'question_rewritten');
  const options = tables.map((id) => ({ id, label: id }));
  await runtime.call('r', 'reviewer_decide', { title: 'Which?', decision: 'table_promoted', options });
  await act('answer', { answer: { choose: tables } });
  await runtime.write(
    'r',
    'runs/r/schema_linking.json',
    JSON.stringify({ candidates: tables.map((table) => ({ table })) }),
  );
  for (const kind of ['complete', 'approve', 'complete', 'complete']) await act(kind);
  await confirm('sql_final.sql', `table ${tables[0]}`, 'sql_approved');
  return Math.max(...sizes);
}

export async function warehouse(scratch) {
  const columns = (n) => Array.from({ length: 10 }, (_, at) => `'value ${n} ' || g as measure_${(n + at) % 700}`);
  const tables = Array.from(
    { length: TABLES },
    (_, n) => `create table feed_${n} as select g as id, ${columns(n)} from generate_series(1, 5) g; commit;`,
  );
  const root = join(scratch, 'warehouse');
  const workspace = await workspaceOf(root, [{ sql: tables.join('\n') }]);
  await workspace.tables();
  const timed = async (work) => {
    const began = performance.now();
    await work();
    return performance.now() - began;
  };
  const [first, again] = [await timed(() => workspace.index()), await timed(() => workspace.index())];
  const searches = [];
  for (let n = 0; n < 21; n++)
    searches.push(await timed(() => workspace.search(`the highest measure ${n} of each feed`, { kind: 'tables' })));
  const bytes = await largestDocument(
    root,
    tables.slice(0, 200).map((_, n) => `public.feed_${n}`),
  );
  await workspace.close();
  return [
    {
      name: '2,000 tables: the largest task document',
      value: bytes / 1000,
      most: 80,
      unit: ' kB',
      detail: '200 tables promoted',
    },
    {
      name: '2,000 tables: the first index',
      value: first / 1000,
      unit: ' s',
      detail: `${(again / 1000).toFixed(1)} s when nothing changed`,
    },
    { name: '2,000 tables: a search for tables, median', value: median(searches), unit: ' ms', detail: '' },
  ];
}
