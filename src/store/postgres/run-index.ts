// Lists a shared store's runs from their rows, so that no ledger is read.
import { firstLine } from '../../base/text/printable.js';
import { nameKey } from '../../engine/rules/approvals.js';
import { BLOBS, LEASES } from '../layout.js';
import { type RunRow, sectionOf } from '../run-row.js';
import type { ProjectQuery } from './leases.js';

/** Which runs to list. */
export interface RunFilter {
  /** The most for each part of the inbox. The top runs of children come on top of that. */
  limit: number;
  /** A reviewer, for whom the runs that wait for them are a part of their own. */
  reviewer?: string;
  /** A piece of the id or the task. */
  text?: string;
  status?: string;
}

/** A run's row, with the blobs that a list shows. `usage` is its own, and then that of runs whose ids are below its own. */
export interface IndexedRun {
  row: RunRow;
  stop?: string;
  usage: [own: string | undefined, ...below: string[]];
  isSupervised: boolean;
}

/** The columns that a row is found by, as `append` takes them. */
export function columnsOf(row: RunRow): string {
  const { id, task, status, at, root, approvals, isFollowed } = row;
  // A name or a title must be text that jsonb can hold.
  const storable = (text: string): string => Buffer.from(nameKey(text)).toString().replaceAll('\0', '');
  return JSON.stringify({
    ...{ section: sectionOf(row), status, at, root, is_followed: isFollowed, fields: JSON.stringify(row) },
    title: storable(`${id} ${firstLine(task, 300)}`),
    people: approvals?.people?.map(storable),
    barred: [...(approvals?.given ?? []), ...(approvals?.starter ? [approvals.starter] : [])].map(storable),
  });
}

const blobs = (name: string, runs: string): string =>
  `select convert_from(data, 'UTF8') from runthrough.blobs where project = $1 and name = '${name}' and ${runs}`;

const WITH_BLOBS = `
  select fields, (${blobs(BLOBS.stopped, 'run = id')}) as stop, (${blobs(BLOBS.usage, 'run = id')}) as usage,
    array(${blobs(BLOBS.usage, "run > id || '.' and run < id || '/'")}) as below,
    (select true from runthrough.leases
      where project = $1 and run = id and name = '${LEASES.supervisor}' and expires > now()) as supervised
  from runthrough.runs where project = $1`;

const IS_THEIRS = 'coalesce(not $3 = any(barred) and (people is null or $3 = any(people)), false)';
const PARTS = [
  `section = 'waiting' and ${IS_THEIRS}`,
  `section = 'waiting' and not ${IS_THEIRS}`,
  "section = 'working'",
  "section = 'ended'",
];
const latestOf = (part: string): string => `(
  select id, root from runthrough.runs
  where project = $1 and ${part} and strpos(title, $4) > 0 and $5 in ('', status) order by at desc limit $2)`;
const PAGE = `with page as (${PARTS.map(latestOf).join(' union all ')})
  ${WITH_BLOBS} and id = any(array(select id from page union select root from page))`;

type Found = { fields: string; stop: string | null; usage: string | null; below: string[]; supervised: true | null };

/** Every run by id, or the latest ones that pass a filter. */
export async function indexedRuns(query: ProjectQuery, filter?: RunFilter): Promise<IndexedRun[]> {
  const { limit, reviewer, text = '', status = '' } = filter ?? {};
  const values = [limit, reviewer === undefined ? null : nameKey(reviewer), nameKey(text).replaceAll('\0', ''), status];
  const found = await (filter
    ? query<Found>(`${PAGE} order by id`, values)
    : query<Found>(`${WITH_BLOBS} order by id`, [], 120_000));
  return found.map(({ fields, stop, usage, below, supervised }) => ({
    row: JSON.parse(fields),
    stop: stop ?? undefined,
    usage: [usage ?? undefined, ...below],
    isSupervised: supervised === true,
  }));
}

/** The next run after this id that is to be followed. */
export async function followedAfter(query: ProjectQuery, id: string): Promise<string | undefined> {
  const sql = 'select id from runthrough.runs where project = $1 and is_followed and id > $2 order by id limit 1';
  return (await query<{ id: string }>(sql, [id]))[0]?.id;
}
