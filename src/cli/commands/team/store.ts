// The commands under `store`.
import { join } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { displayPath } from '../../../base/fs/paths.js';
import { plural } from '../../../base/text/plural.js';
import { notFromAgent } from '../../../runtime/guard/process-origin.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { exportRuns, IMPORTED_RUNS, importRuns } from '../../../runtime/transfer.js';
import { STORE_VARIABLE } from '../../../store/postgres/address.js';
import { addLogin, issueToken, membersOf, removeMember, setUpStore } from '../../../store/postgres/admin.js';
import type { StoreDatabase } from '../../../store/postgres/database.js';
import { MIGRATIONS } from '../../../store/postgres/migrations.js';
import { migrateQueue } from '../../../workers/shared-queue.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, styled, success } from '../../output.js';
import { projectRuntime } from '../../shared/open-run.js';

function openShared(): { runtime: Runtime; database: StoreDatabase } {
  const runtime = projectRuntime();
  const origin = runtime.agentOrigin();
  // With a token or a login of its own, an agent could approve its work.
  if (origin) throw new RunthroughError('usage', notFromAgent(origin));
  if (runtime.shared) return { runtime, database: runtime.shared.database };
  throw new RunthroughError(
    'usage',
    `There is no shared store. Set ${STORE_VARIABLE} to the URL of a PostgreSQL database.`,
  );
}

/** Makes the store's tables, or migrates them. */
export async function setup({ out }: Invocation<'store setup'>): Promise<void> {
  const { database } = openShared();
  const [from, version] = [await setUpStore(database, migrateQueue), MIGRATIONS.length];
  out.data({ version, from });
  const change =
    from === 0 ? 'is set up' : from === version ? 'is up to date' : `has moved from version ${from} to ${version}`;
  out.print([success(`The store at ${database.location} ${change}.`)]);
}

/** Lets a login use the store. */
export async function add({ args: [name], options: { as: kind }, out }: Invocation<'store add'>): Promise<void> {
  const url = await addLogin(openShared().database, name, kind);
  out.data({ name, login: kind, url });
  out.print([
    success(
      `${name} can use the store as a ${kind}${url ? '. This URL has a new password, and is not shown again:' : ', with the password that the login has.'}`,
    ),
    ...(url ? [url] : []),
  ]);
}

/** Makes a person's token for the page. */
export async function token({ args: [name], out }: Invocation<'store token'>): Promise<void> {
  const made = await issueToken(openShared().database, name);
  out.data({ name, token: made });
  out.print([success(`${name} signs in to the page with this token, which is not shown again:`), made]);
}

/** Revokes someone's token and their login's rights. */
export async function remove({ args: [name], out }: Invocation<'store remove'>): Promise<void> {
  await removeMember(openShared().database, name);
  out.data({ name });
  out.print([success(`${name} can no longer use the store or the page.`)]);
}

/** Lists who can use the store. */
export async function people({ out }: Invocation<'store people'>): Promise<void> {
  const members = await membersOf(openShared().database);
  out.data(members);
  const width = Math.max(0, ...members.map(({ name }) => name.length)) + 2;
  const lines = members.map(({ name, login, token: has }) => [
    styled('bold', name.padEnd(width)),
    [login && `a ${login}'s login`, has && 'a token'].filter(Boolean).join(' and '),
  ]);
  out.print(lines.length > 0 ? lines : ['Nobody has been added. Begin with "runthrough store add NAME".']);
}

/** Moves runs into the store, or copies them out. It fails if any is left. */
export async function transfer({
  name,
  args: [named],
  out,
}: Invocation<'store import' | 'store export'>): Promise<number> {
  const { runtime } = openShared();
  const isImport = name === 'store import';
  await runtime.shared?.login();
  const runs = await (isImport ? importRuns : exportRuns)(runtime, named);
  const done = runs.filter(({ problem }) => !problem).length;
  const next = isImport
    ? `Their old folders are in ${displayPath(join(runtime.project.stateDir, IMPORTED_RUNS))}.`
    : `To use them, unset ${STORE_VARIABLE}, and remove any "store" from runthrough.yaml.`;
  out.data(runs);
  out.print(runs.map(({ id, problem }) => (problem ? failure(`${id}: ${problem}`) : success(id))));
  out.print([`${isImport ? 'Imported' : 'Exported'} ${plural(done, 'run')}.${done > 0 ? ` ${next}` : ''}`]);
  return done === runs.length ? EXIT.done : EXIT.failed;
}
