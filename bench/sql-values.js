import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { internals } from './internals.js';
import { median, timeNode } from './measure.js';
import { linesOf, requireSets, workspaceOf } from './sql-sets.js';

const ONE_INDEX = fileURLToPath(new URL('one-index.js', import.meta.url));
const LEAST = { typo1: 0.99, typo2: 0.93 };

export async function values(scratch, { data }) {
  requireSets(data);
  const file = join(data, 'fuzzy-values/values.txt');
  const rows = linesOf(file).map((value) => `('${value.replaceAll("'", "''")}')`);
  const workspace = await workspaceOf(join(scratch, 'places'), [
    { sql: `create table places (name text); insert into places values ${rows}` },
  ]);
  await workspace.index();
  const outcomes = [];
  for (const [at, line] of linesOf(join(data, 'fuzzy-values/queries.jsonl')).entries()) {
    const { kind, query, target } = JSON.parse(line);
    const began = performance.now();
    const hits = await workspace.search(query, { kind: 'values', limit: 10 });
    outcomes.push({
      kind,
      half: at % 2,
      ms: performance.now() - began,
      isFound: hits.some(({ value }) => value === target),
    });
  }
  await workspace.close();
  const recall = (some) => some.filter(({ isFound }) => isFound).length / some.length;
  const recalls = [...new Set(outcomes.map(({ kind }) => kind))].map((kind) => {
    const own = outcomes.filter((one) => one.kind === kind);
    const halves = [0, 1].map((half) => recall(own.filter((one) => one.half === half)).toFixed(3));
    return {
      name: `Values, recall at 10: ${kind}`,
      value: recall(own),
      least: LEAST[kind],
      unit: '',
      digits: 3,
      detail: `halves ${halves.join(' and ')}`,
    };
  });

  await internals(scratch, ['sql/search/value-index']);
  const build = (times) =>
    JSON.parse(timeNode(['--expose-gc', ONE_INDEX, join(scratch, 'internals.mjs'), file, String(times)]).stdout);
  const pairs = Array.from({ length: 5 }, () => [build(1), build(10)]);
  const [small, large] = [0, 1].map((side) => ({
    ms: median(pairs.map((pair) => pair[side].ms)),
    mb: median(pairs.map((pair) => pair[side].bytes)) / 2 ** 20,
  }));
  const times = outcomes.map(({ ms }) => ms).sort((a, b) => a - b);
  return [
    ...recalls,
    {
      name: 'Values: a search, median',
      value: median(times),
      most: 2,
      unit: ' ms',
      detail: `95th percentile ${times[Math.floor(times.length * 0.95)].toFixed(1)} ms`,
    },
    {
      name: 'Values: the index of 100,000',
      value: small.mb,
      most: 50,
      unit: ' MB',
      detail: `built in ${small.ms.toFixed(0)} ms`,
    },
    {
      name: 'A million values: time to build',
      value: large.ms / small.ms,
      most: 12,
      detail: `${large.ms.toFixed(0)} ms`,
    },
    { name: 'A million values: memory', value: large.mb / small.mb, most: 12, detail: `${large.mb.toFixed(0)} MB` },
  ];
}
