import { randomUUID } from 'node:crypto';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import type { RunRow } from '../run-row.js';
import type { Fenced, Lease, LedgerAppend, LedgerHead, RawLedger, RunStore, Spend } from '../run-store.js';
import { ChangeListener } from './changes.js';
import { type StoreDatabase, TIMEOUTS_MS } from './database.js';
import { acquireLease, heldLeases, holderOf, type ProjectQuery } from './leases.js';
import { MIGRATIONS } from './migrations.js';
import { columnsOf, followedAfter, type IndexedRun, indexedRuns, type RunFilter } from './run-index.js';

/** What a login is for. The owner set the store up, and may do everything. */
export type LoginKind = 'person' | 'worker' | 'server' | 'owner';

/** Who is connected to a store. */
export interface StoreLogin {
  name: string;
  kind: LoginKind;
}

/** How long a lease lasts after its last renewal, unless a worker is told otherwise. */
const LEASE_SECONDS = 30;

const NAMED = 'project = $1 and run = $2 and name = $3';
const FENCE = 'runthrough.require_leases($1, $4)';
const DUE_AT_ONCE = 200;

/** The login of a connection. Throws unless the store is set up for this release, and the login has been added to it. */
export async function loginAt(database: StoreDatabase): Promise<StoreLogin> {
  const [{ version = 0, name = '', kind = null } = {}] = await database.query<{
    version: number;
    name: string;
    kind: LoginKind | null;
  }>(
    'select max(version) as version, session_user as name, runthrough.login_kind() as kind from runthrough.migrations',
  );
  const store = `The store at ${database.location}`;
  if (version > MIGRATIONS.length) throw newerFormat(store, `it has version ${version}`);
  if (version < MIGRATIONS.length)
    throw new RunthroughError(
      'usage',
      `${store} is of an earlier release. Have its owner run "runthrough store setup".`,
    );
  if (!kind)
    throw new RunthroughError(
      'usage',
      `${store} does not know the login ${name}. Have its owner run "runthrough store add ${name}".`,
    );
  return { name, kind };
}

/** Keeps one project's runs in PostgreSQL, for any number of machines. */
export class PostgresRunStore implements RunStore {
  leaseSeconds = LEASE_SECONDS;
  private session?: Promise<[StoreLogin, string]>;
  private readonly changes: ChangeListener;
  /** The last write to each run's logs, while it is under way. */
  private readonly logWrites = new Map<string, Promise<unknown>>();

  constructor(
    readonly database: StoreDatabase,
    private readonly findProject: () => Promise<string>,
  ) {
    this.changes = new ChangeListener(database, () => this.project());
  }

  async login(): Promise<StoreLogin> {
    return (await this.open())[0];
  }

  /** The key under which this project's runs are stored. */
  async project(): Promise<string> {
    return (await this.open())[1];
  }

  async list(prefix = ''): Promise<string[]> {
    const sql = "select id from runthrough.runs where project = $1 and id >= $2 and id < $2 || '~' order by id";
    return (await this.query<{ id: string }>(sql, [prefix])).map(({ id }) => id);
  }

  index(filter?: RunFilter): Promise<IndexedRun[]> {
    return indexedRuns(this.query, filter);
  }

  followedAfter(id: string): Promise<string | undefined> {
    return followedAfter(this.query, id);
  }

  async version(run: string): Promise<string | undefined> {
    const [head] = await this.query<LedgerHead>(
      'select seq, hash from runthrough.runs where project = $1 and id = $2',
      [run],
    );
    return head && versionOf(head);
  }

  async read(run: string): Promise<RawLedger> {
    const [found] = await this.query<LedgerHead & { lines: string | null }>(
      `select seq, hash, (select string_agg(lines, '' order by seq) from runthrough.ledger where project = $1 and run = $2) as lines
       from runthrough.runs where project = $1 and id = $2`,
      [run],
      TIMEOUTS_MS.transfer,
    );
    const lines = (found?.lines ?? '').split('\n').slice(0, -1);
    return {
      location: `of ${run} in the store at ${this.database.location}`,
      head: found && { seq: found.seq, hash: found.hash },
      lines: lines.map((line) => Buffer.from(line)),
    };
  }

  async append(run: string, append: LedgerAppend): Promise<string | undefined> {
    const { expectedVersion, text, head, row = unlisted(run), isDue = false } = append;
    const [result] = await this.query<{ landed: boolean }>(
      'select runthrough.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) as landed',
      [run, expectedVersion, head.seq, head.hash, text, columnsOf(row), isDue, heldLeases(append), randomUUID()],
    );
    return result?.landed ? versionOf(head) : undefined;
  }

  subscribe(run: string | undefined, listener: () => void): () => void {
    return this.changes.subscribe(run, listener);
  }

  async getBlob(run: string, name: string): Promise<Buffer | undefined> {
    const sql = `select data from runthrough.blobs where ${NAMED}`;
    return (await this.query<{ data: Buffer }>(sql, [run, name], timeoutFor(name)))[0]?.data;
  }

  async putBlob(run: string, name: string, data: string | Buffer, options?: Fenced): Promise<void> {
    await this.query(
      `insert into runthrough.blobs select $1, $2, $3, $5 from ${FENCE}
       on conflict (project, run, name) do update set data = excluded.data`,
      [run, name, heldLeases(options), Buffer.from(data)],
      timeoutFor(name),
    );
  }

  async deleteBlob(run: string, name: string, options?: Fenced): Promise<void> {
    const sql = `with fence as materialized (select from ${FENCE}), gone as (
      delete from runthrough.blobs using fence where ${NAMED}) select from fence`;
    await this.query(sql, [run, name, heldLeases(options)]);
  }

  /** An empty `folder` gives all of the run's blobs. */
  listBlobs(run: string, folder: string): Promise<string[]> {
    return this.namesIn('blobs', run, folder);
  }

  appendLog(run: string, name: string, record: object, options?: Fenced): Promise<void> {
    const values = [run, name, heldLeases(options), JSON.stringify(record)];
    const sql = `insert into runthrough.logs (project, run, name, record) select $1, $2, $3, $5 from ${FENCE}`;
    const written = this.afterLogWrites(run).then(() => this.query(sql, values));
    const settled = written
      .catch(() => {})
      .finally(() => this.logWrites.get(run) === settled && this.logWrites.delete(run));
    this.logWrites.set(run, settled);
    return written.then(() => {});
  }

  async readLog(run: string, name: string): Promise<unknown[]> {
    await this.afterLogWrites(run);
    const sql = `select record from runthrough.logs where ${NAMED} order by position`;
    return (await this.query<{ record: string }>(sql, [run, name], TIMEOUTS_MS.transfer)).map(({ record }) =>
      JSON.parse(record),
    );
  }

  async listLogs(run: string, folder: string): Promise<string[]> {
    await this.afterLogWrites(run);
    return this.namesIn('logs', run, folder);
  }

  acquire(run: string, name: string): Promise<Lease | { holder: string }> {
    return acquireLease(this.query, {
      run,
      name,
      seconds: this.leaseSeconds,
      beforeRelease: () => this.afterLogWrites(run),
    });
  }

  holder(run: string, name: string): Promise<string | undefined> {
    return holderOf(this.query, run, name);
  }

  /** Rejects if someone else has acquired one of these leases. */
  async requireLeases(leases: Lease[]): Promise<void> {
    await this.query('select runthrough.require_leases($1, $2)', [heldLeases({ leases })]);
  }

  async markDue(run: string, afterMs = 0): Promise<void> {
    const sql = 'insert into runthrough.due (project, run, at) values ($1, $2, now() + make_interval(secs => $3))';
    await this.query(sql, [run, afterMs / 1000]);
  }

  /** Brings forward every mark that is for later. */
  async markDueNow(): Promise<void> {
    await this.query('update runthrough.due set at = now() where project = $1 and at > now()');
  }

  async takeDue(take: (runs: string[]) => Promise<void>): Promise<void> {
    const marks = await this.query<{ id: string; run: string }>(
      `select id, run from runthrough.due where project = $1 and at <= now() order by at limit ${DUE_AT_ONCE}`,
    );
    if (marks.length === 0) return;
    await take([...new Set(marks.map(({ run }) => run))]);
    await this.query('delete from runthrough.due where project = $1 and id = any($2)', [marks.map(({ id }) => id)]);
  }

  async addSpend(name: string, { turns, tokens, cost }: Spend): Promise<Spend> {
    const [total] = await this.query<Spend>(
      `insert into runthrough.spend as old values ($1, $2, $3, $4, $5) on conflict (project, name) do update
       set (turns, tokens, cost) = (old.turns + $3, old.tokens + $4, old.cost + $5) returning turns, tokens, cost`,
      [name, turns, tokens, cost],
    );
    return total as Spend;
  }

  private readonly query: ProjectQuery = async (text, values = [], timeoutMs) => {
    const project = await this.project();
    await this.changes.ready;
    return this.database.query(text, [project, ...values], timeoutMs);
  };

  private open(): Promise<[StoreLogin, string]> {
    this.session ??= Promise.all([loginAt(this.database), this.findProject()]).catch((error) => {
      this.session = undefined;
      throw error;
    });
    return this.session;
  }

  private afterLogWrites(run: string): Promise<unknown> {
    return this.logWrites.get(run) ?? Promise.resolve();
  }

  private async namesIn(table: 'blobs' | 'logs', run: string, folder: string): Promise<string[]> {
    const sql = `select distinct name from runthrough.${table} where project = $1 and run = $2 and starts_with(name, $3) order by 1`;
    return (await this.query<{ name: string }>(sql, [run, folder && `${folder}/`])).map(({ name }) => name);
  }
}

const versionOf = ({ seq, hash }: LedgerHead): string => `${seq}:${hash}`;

/** Only the blobs in folders, such as copies of files, can be large. */
const timeoutFor = (blob: string): number => (blob.includes('/') ? TIMEOUTS_MS.transfer : TIMEOUTS_MS.query);

/** The row of a ledger whose writer gave none. */
const unlisted = (id: string): RunRow => ({
  ...{ id, root: id, status: 'working', phase: null, workflow: '', task: '' },
  ...{ at: new Date().toISOString(), movedAt: 0, hasChildren: false, isFollowed: false },
});
