// What the owner of a store does: its tables, its logins, and the tokens for the page.
import { randomBytes } from 'node:crypto';
import type Pg from 'pg';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import type { StoreDatabase } from './database.js';
import { MIGRATIONS, SCHEMAS } from './migrations.js';
import { type LoginKind, loginAt } from './postgres-store.js';

/** Someone who can use a store: with a login, a token for the page, or both. */
export interface StoreMember {
  name: string;
  login?: LoginKind;
  token: boolean;
}

const OLDEST_SERVER = 14;
const NAME = /^[A-Za-z0-9][\w.@-]{0,62}$/;
const BOTH_SCHEMAS = Object.values(SCHEMAS).join(', ');

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);
const newSecret = (): string => randomBytes(24).toString('base64url');

/** Applies the migrations that a store lacks, and the queue's. Resolves to the version that it had. */
export function setUpStore(
  database: StoreDatabase,
  migrateQueue: (client: Pg.Client) => Promise<unknown>,
  migrations = MIGRATIONS,
): Promise<number> {
  return database.withClient(async (client) => {
    const [{ server, encoding }] = (
      await client.query(
        "select current_setting('server_version_num')::int / 10000 as server, current_setting('server_encoding') as encoding",
      )
    ).rows;
    if (server < OLDEST_SERVER)
      throw usage(`The store needs PostgreSQL ${OLDEST_SERVER} or later, and this is ${server}.`);
    if (encoding !== 'UTF8')
      throw usage(
        `This database's encoding is ${encoding}. Make one with "createdb --encoding UTF8 --template template0".`,
      );
    await client.query(`
      begin;
      select pg_advisory_xact_lock(hashtext('${SCHEMAS.store}'));
      create schema if not exists ${SCHEMAS.store};
      set local search_path = ${SCHEMAS.store};
      create table if not exists migrations (version integer primary key, at timestamptz not null default now())`);
    const [{ version }] = (await client.query('select coalesce(max(version), 0) as version from migrations')).rows;
    if (version > migrations.length)
      throw newerFormat(`The store at ${database.location}`, `it has version ${version}`);
    for (const [index, sql] of migrations.entries())
      if (index >= version) await client.query(`${sql}; insert into migrations values (${index + 1})`);
    await client.query('commit');
    await migrateQueue(client);
    // It creates a sequence for each queue, which no worker may do, and which all of them must be able to use.
    await client.query(`alter function ${SCHEMAS.queue}.next_job_id(text) security definer`);
    for (const { name, kind } of (
      await client.query('select name, kind from runthrough.logins join pg_roles on rolname = name')
    ).rows)
      await client.query(grants(client.escapeIdentifier(name), kind));
    return version;
  });
}

/** No login but the owner's can change a ledger, except through `append`. */
const grants = (role: string, kind: LoginKind): string => `
  ${revocations(role)};
  grant usage on schema ${BOTH_SCHEMAS} to ${role};
  grant select on runthrough.migrations, runthrough.runs, runthrough.ledger${kind === 'server' ? ', runthrough.tokens' : ''} to ${role};
  grant select, insert on runthrough.logs to ${role};
  grant select, insert, update on runthrough.leases, runthrough.spend to ${role};
  grant select, insert, update, delete on runthrough.blobs, runthrough.due to ${role};
  grant select, insert, update, delete on all tables in schema ${SCHEMAS.queue} to ${role};
  grant usage, select, update on all sequences in schema ${SCHEMAS.queue} to ${role}`;

const revocations = (role: string): string => `
  revoke all on all tables in schema ${SCHEMAS.store} from ${role};
  revoke all on schema ${BOTH_SCHEMAS} from ${role}`;

async function requireOwner(database: StoreDatabase, name?: string): Promise<void> {
  if (name !== undefined && !NAME.test(name))
    throw usage(
      'A name has up to 63 ASCII letters, digits, ".", "@", "_" and "-". For a person, use their GitHub login.',
    );
  const login = await loginAt(database);
  if (login.kind !== 'owner')
    throw usage(`Only the login that set the store up can do that, and this is ${login.name}.`);
}

/** Lets a login use the store. If the server has no such login it is made, and if it was made so and removed it gets a new password. Either resolves to its URL. */
export async function addLogin(
  database: StoreDatabase,
  name: string,
  kind: Exclude<LoginKind, 'owner'>,
): Promise<string | undefined> {
  await requireOwner(database, name);
  return database.withClient(async (client) => {
    const [role, password] = [client.escapeIdentifier(name), newSecret()];
    const sql = `select pg_has_role(pg_roles.oid, nspowner, 'member') as owns,
      shobj_description(pg_roles.oid, 'pg_authid') = $3 and not exists (select from runthrough.logins where name = $1) as was_removed
      from pg_roles, pg_namespace where rolname = $1 and nspname = $2`;
    const mark = `Made for the Runthrough store in ${client.database}`;
    const [known] = (await client.query(sql, [name, SCHEMAS.store, mark])).rows;
    if (known?.owns) throw usage(`${name} has the owner's rights, so nothing could limit it. Use another name.`);
    const isNew = !known || known.was_removed;
    const creation = `${known ? 'alter' : 'create'} role ${role} login password ${client.escapeLiteral(password)};
      comment on role ${role} is ${client.escapeLiteral(mark)}`;
    await client.query('begin');
    if (isNew)
      await client.query(creation).catch((error) => {
        const remedy = `Have the server's administrator give it CREATEROLE, or create the login ${name}, and then run this again.`;
        throw error.code === '42501' ? usage(`This login may not create others. ${remedy}`) : error;
      });
    await client.query('insert into runthrough.logins values ($1, $2) on conflict (name) do update set kind = $2', [
      name,
      kind,
    ]);
    await client.query(`${grants(role, kind)}; commit`);
    const url = Object.assign(new URL(database.url), { username: name, password });
    for (const key of ['user', 'password']) url.searchParams.delete(key);
    return isNew ? url.href : undefined;
  });
}

/** Gives a person a token for the page, in place of any that they had. Only its hash is stored. */
export async function issueToken(database: StoreDatabase, name: string): Promise<string> {
  await requireOwner(database, name);
  const machine = (await membersOf(database)).find(
    (one) => one.name.toLowerCase() === name.toLowerCase() && one.login && one.login !== 'person',
  );
  if (machine) throw usage(`${name} is a ${machine.login}'s login. A token is for a person.`);
  const token = newSecret();
  await database.query(
    `with old as (delete from runthrough.tokens where lower(name) = lower($1) and name <> $1)
     insert into runthrough.tokens values ($1, $2) on conflict (name) do update set hash = $2`,
    [name, sha256(token)],
  );
  return token;
}

/** Takes away someone's token and their login's rights. The login itself stays on the server. */
export async function removeMember(database: StoreDatabase, name: string): Promise<void> {
  const members = (await membersOf(database)).filter((one) => one.name.toLowerCase() === name.toLowerCase());
  if (members.length === 0) throw usage(`The store has nobody named "${name}". "runthrough store people" lists them.`);
  await database.withClient(async (client) => {
    await client.query('begin');
    for (const member of members) {
      for (const table of ['tokens', 'logins'])
        await client.query(`delete from runthrough.${table} where name = $1`, [member.name]);
      const { rowCount } = await client.query('select from pg_roles where rolname = $1', [member.name]);
      if (member.login && rowCount) await client.query(revocations(client.escapeIdentifier(member.name)));
    }
    await client.query('commit');
  });
}

/** Everyone with a login or a token, by name. */
export async function membersOf(database: StoreDatabase): Promise<StoreMember[]> {
  await requireOwner(database);
  const rows = await database.query<{ name: string; kind: LoginKind | null; token: boolean }>(
    'select name, kind, hash is not null as token from runthrough.logins full join runthrough.tokens using (name) order by 1',
  );
  return rows.map(({ name, kind, token }) => ({ name, login: kind ?? undefined, token }));
}

/** Whose token this is, if anyone's. */
export async function ownerOfToken(database: StoreDatabase, token: string): Promise<string | undefined> {
  return (
    await database.query<{ name: string }>('select name from runthrough.tokens where hash = $1', [sha256(token)])
  )[0]?.name;
}

/** Whether anyone has a token. */
export async function hasTokens(database: StoreDatabase): Promise<boolean> {
  return (await database.query('select from runthrough.tokens limit 1')).length > 0;
}
