// Workspaces for tests: embedded ones, and databases of their own on the server at PGVECTOR_URL.
import { randomUUID } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { openWorkspace } from '../../src/sql/index.ts';
import { project, ROOT } from './project.js';

export const SERVER = process.env.PGVECTOR_URL;
export const CLINIC = join(ROOT, 'workflows/nl2sql/project');
export const shipped = (name) => readFileSync(join(ROOT, `sql/${name}.sql`), 'utf8');

/** Matches an error with this code, whose message has this text or pattern. */
export const errorWith = (code, part) => ({
  code,
  message: typeof part === 'string' ? expect.stringContaining(part) : expect.stringMatching(part),
});

/** An embedded workspace is left open, so that tests in one file that load the same SQL share one slow start. */
export async function opened(settings, { files, env = {} } = {}) {
  const place = project({ 'runthrough.yaml': '', 'workspace.yaml': settings, ...files });
  const open = async (more = env) => {
    const workspace = await openWorkspace(place.path('workspace.yaml'), { env: more });
    if (settings.relational.transport !== 'embedded') onTestFinished(() => workspace.close());
    return workspace;
  };
  return { ...place, open, workspace: await open() };
}

export function embedded(sql, { relational, ...more } = {}, { files, env } = {}) {
  const settings = { relational: { transport: 'embedded', load: ['db.sql'], ...relational }, ...more };
  return opened(settings, { env, files: { 'db.sql': sql, ...files } });
}

export function clinic(files) {
  const place = project({ 'runthrough.yaml': '' });
  cpSync(CLINIC, place.root, { recursive: true });
  for (const [name, content] of Object.entries(files ?? {})) place.write(name, content);
  return place;
}

/** A new database that holds this SQL. `login(grants)` gives the URL of a new login, which the grants call `$me`. */
export async function database(sql) {
  const name = `test_${randomUUID().slice(0, 8)}`;
  const at = (path, username, password) =>
    String(Object.assign(new URL(SERVER), { pathname: path }, username && { username, password }));
  const [server, own] = [new pg.Client(SERVER), new pg.Client(at(name))];
  const logins = [];
  await server.connect();
  await server.query(`create database ${name}`);
  await own.connect();
  onTestFinished(async () => {
    await own.end();
    await server.query(`drop database ${name} with (force)`);
    for (const login of logins) await server.query(`drop role ${login}`);
    await server.end();
  });
  // Roles are shared by the whole server, and two tests may create the same one at once.
  await server.query('select pg_advisory_lock(1)');
  await own.query(sql).finally(() => server.query('select pg_advisory_unlock(1)'));
  return {
    url: at(name),
    run: async (text) => (await own.query({ text, rowMode: 'array' })).rows,
    async login(grants = 'grant pg_read_all_data to $me') {
      const [user, password] = [`${name}_${logins.length}`, randomUUID()];
      logins.push(user);
      await own.query(`create role ${user} login password '${password}'; ${grants.replaceAll('$me', user)}`);
      return at(name, user, password);
    },
  };
}
