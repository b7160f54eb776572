// The public sets under the path that --data gives: defog/, spider-dev/ and fuzzy-values/.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openWorkspace } from '../dist/sql.js';

export const linesOf = (file) => readFileSync(file, 'utf8').split('\n').filter(Boolean);

export function requireSets(data) {
  if (data && existsSync(join(data, 'defog/questions.jsonl'))) return;
  throw new Error('Give --data the folder that holds defog/, spider-dev/ and fuzzy-values/.');
}

/** In the order of their names, the first, third, fifth… databases are the half on which the ranker was tuned. */
export function setAt(data, name) {
  const databases = readdirSync(join(data, name, 'db'))
    .map((file) => file.replace(/\.sql$/, ''))
    .sort();
  const questions = linesOf(join(data, name, 'questions.jsonl')).map((line) => JSON.parse(line));
  for (const question of questions) question.isTuned = databases.indexOf(question.db) % 2 === 0;
  return { name, databases, questions, fileOf: (db) => join(data, name, 'db', `${db}.sql`) };
}

/** A workspace of files, each given by its path or as `{ sql }`. */
export function workspaceOf(folder, files, more = {}) {
  mkdirSync(join(folder, '.runthrough'), { recursive: true });
  const load = files.map((file, at) => {
    if (typeof file !== 'string') writeFileSync(join(folder, `${at}.sql`), file.sql);
    return typeof file === 'string' ? file : `${at}.sql`;
  });
  writeFileSync(
    join(folder, 'workspace.yaml'),
    JSON.stringify({ relational: { transport: 'embedded', load }, ...more }),
  );
  return openWorkspace(join(folder, 'workspace.yaml'));
}

/** Every database of a set in one, each in a schema whose name says nothing. */
export async function pooled(folder, { databases, fileOf }) {
  const moved = (at) => ({
    sql: `do $$ begin execute format('alter schema %I rename to s${at}', (select min(nspname::text) from pg_namespace n
      join pg_class on relnamespace = n.oid where nspname !~ '^(pg_|information_schema|s[0-9]+$)')); end $$;
      create schema if not exists public`,
  });
  const workspace = await workspaceOf(
    folder,
    databases.flatMap((db, at) => [fileOf(db), moved(at)]),
  );
  return { workspace, schemaOf: (db) => `s${databases.indexOf(db)}` };
}
