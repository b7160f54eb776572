import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Fenced, Lease } from '../run-store.js';

/** Runs a statement whose first parameter is the project. */
export type ProjectQuery = <Row>(text: string, values?: unknown[], timeoutMs?: number) => Promise<Row[]>;

const OF_LEASE = 'project = $1 and run = $2 and name = $3';
const HERE = ` on ${hostname()}`;

/** The leases that a write depends on, as `require_leases` takes them. */
export const heldLeases = ({ leases = [] }: Fenced = {}): string =>
  JSON.stringify(leases.map(({ run, name, fence }) => ({ run, name, fence })));

/** A holder's name, without the host if it is this one. */
const shownHolder = (holder: string): string => (holder.endsWith(HERE) ? holder.slice(0, -HERE.length) : holder);

/** Whoever has a lease now. Its expiry goes by the server's clock. */
export async function holderOf(query: ProjectQuery, run: string, name: string): Promise<string | undefined> {
  const sql = `select holder from runthrough.leases where ${OF_LEASE} and expires > now()`;
  const [row] = await query<{ holder: string }>(sql, [run, name]);
  return row && shownHolder(row.holder);
}

/** Takes a lease that is free or has expired. `beforeRelease` lets the holder's last writes land. */
export async function acquireLease(
  query: ProjectQuery,
  {
    run,
    name,
    seconds,
    beforeRelease,
  }: Pick<Lease, 'run' | 'name'> & { seconds: number; beforeRelease(): Promise<unknown> },
): Promise<Lease | { holder: string }> {
  const [row] = await query<{ fence: number }>(
    `insert into runthrough.leases as old values ($1, $2, $3, 1, $4, $5, now() + make_interval(secs => $6))
     on conflict (project, run, name) do update
       set (fence, holder, attempt, expires) = (old.fence + 1, excluded.holder, excluded.attempt, excluded.expires)
       where old.expires <= now() or old.attempt = excluded.attempt
     returning fence`,
    [run, name, `${process.pid}${HERE}`, randomUUID(), seconds],
  );
  if (!row) return { holder: (await holderOf(query, run, name)) ?? 'unknown' };
  const own = `${OF_LEASE} and fence = $4 and expires > '-infinity'`;
  const key = [run, name, row.fence];
  const lost = new AbortController();
  // The holder gives up a little before the server would let anyone else begin.
  const deadline = setTimeout(() => lost.abort(), seconds * 900).unref();
  const renew = async (): Promise<void> => {
    const sql = `update runthrough.leases set expires = now() + make_interval(secs => $5) where ${own} returning 1`;
    if ((await query(sql, [...key, seconds])).length > 0) deadline.refresh();
    else lost.abort();
  };
  const timer = setInterval(() => lost.signal.aborted || renew().catch(() => {}), (seconds * 1000) / 6).unref();
  return {
    ...{ run, name, fence: row.fence, lost: lost.signal },
    async release() {
      await beforeRelease();
      clearInterval(timer);
      clearTimeout(deadline);
      // A lease that cannot be released expires.
      await query(`update runthrough.leases set expires = '-infinity' where ${own}`, key).catch(() => {});
    },
  };
}
