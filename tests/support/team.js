// A team on one machine: a database of its own, a bare origin, and a clone for each person.
import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { loadWorkflow, Runtime } from '../../src/index.ts';
import { addLogin, setUpStore } from '../../src/store/postgres/admin.ts';
import { StoreDatabase } from '../../src/store/postgres/database.ts';
import { ENV, project, withSandboxIfAny } from './project.js';

export const { POSTGRES_URL } = process.env;

/** An empty database, which is dropped after the test with the logins whose names `nameOf` made. */
export async function newDatabase(server = POSTGRES_URL) {
  const suffix = randomBytes(4).toString('hex');
  const admin = new StoreDatabase(server);
  await admin.query(`create database team_${suffix} encoding 'UTF8' template template0`, [], 60_000);
  const url = Object.assign(new URL(server), { pathname: `/team_${suffix}` }).href;
  const database = new StoreDatabase(url);
  onTestFinished(async () => {
    await database.close();
    await admin.query(`drop database team_${suffix} with (force)`, [], 60_000);
    for (const { rolname } of await admin.query('select rolname from pg_roles where rolname like $1', [`%-${suffix}`]))
      await admin.query(`drop role ${pg.escapeIdentifier(rolname)}`);
    await admin.close();
  });
  return { url, database, nameOf: (name) => `${name}-${suffix}` };
}

/** The same, with the store's tables. */
export async function newStore(server) {
  const made = await newDatabase(server);
  const { runMigrations } = await import('bullmq');
  await setUpStore(made.database, (client) => runMigrations(client, 'runthrough_queue'));
  return made;
}

export const PLAN = { id: 'plan', artifacts_out: ['plan.md'] };
export const BUILD = { id: 'build', writes: ['src/**'] };

/** `settings` is given the function that makes people's names, since logins are shared by the whole server. */
export async function team(
  phases,
  { settings = () => ({}), files, workflow, env: shared, server, origin = project() } = {},
) {
  const store = await newStore(server);
  origin.git('init', '--bare', '--initial-branch', 'trunk');
  const seed = project({
    'workflow.yaml': { schema_version: 1, name: 'flow', ...workflow, phases },
    'runthrough.yaml': settings(store.nameOf),
    ...files,
  });
  withSandboxIfAny(seed).commit().git('push', '--quiet', origin.root, 'HEAD:trunk');

  /** A clone with a login of its own. Each of its `runtime`s remembers no more than a new process would. */
  async function join(short, kind = 'person') {
    const name = store.nameOf(short);
    const url = await addLogin(store.database, name, kind);
    const place = project();
    place.git('clone', '--quiet', origin.root, '.');
    const env = { ...shared, RUNTHROUGH_STORE: url };
    const { shared: connected } = new Runtime({ root: place.root, env: { ...ENV, ...env } });
    onTestFinished(() => connected.database.close());
    const runtime = (more) => new Runtime({ root: place.root, env: { ...ENV, ...env }, store: connected, ...more });
    const by = () => runtime().personAtTerminal();
    const withEnv = (options) => ({ ...options, env: { ...env, ...options?.env } });
    return {
      ...{ ...place, name, url, env, runtime, store: connected },
      cli: (args, options) => place.cli(args, withEnv(options)),
      json: (args, options) => place.json(args, withEnv(options)),
      spawn(args, options) {
        const running = place.spawn(args, withEnv(options));
        onTestFinished(() => void running.child.kill('SIGKILL'));
        return running;
      },
      start: async (options) =>
        runtime().start((await loadWorkflow(place.root, { root: place.root })).workflow, {
          id: 'r',
          task: 'A task',
          by: await by(),
          worktree: true,
          ...options,
        }),
      act: async (kind, more, id = 'r') => runtime().execute(id, { kind, by: await by(), ...more }),
      /** Writes files as a run's agent, and claims its phase. */
      async submit(written, id = 'r') {
        const own = runtime();
        for (const [path, text] of Object.entries(written)) {
          const { outcome, reasons } = await own.write(id, path, text);
          if (outcome !== 'accepted') throw new Error(reasons.join('\n'));
        }
        return own.execute(id, { kind: 'complete' });
      },
      top: async (id = 'r') => (await runtime().status(id)).worktree?.path ?? place.root,
    };
  }
  return { ...store, origin, join };
}
