// A team for the bench: a database of its own on a server of the bench's, a bare origin, and clones with their logins.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { put } from './eight-phases.js';
import { CLI } from './measure.js';

let teams = 0;

/** `files` are the project's. `env` is given a clone's home folder, and returns more variables for it. */
export async function newTeam(scratch, server, files, env = () => ({})) {
  const name = `team${++teams}`;
  const admin = new pg.Client(server.url);
  await admin.connect();
  await admin.query(`create database ${name}`);
  await admin.end();
  const url = Object.assign(new URL(server.url), { pathname: `/${name}` }).href;
  const origin = mkdtempSync(join(scratch, 'origin-'));
  const git = (cwd, line) =>
    execFileSync('git', line.split(' '), { cwd, env: { PATH: process.env.PATH }, stdio: 'ignore' });
  for (const [path, text] of Object.entries(files)) put(join(origin, path), text);
  for (const line of ['init', 'add .', '-c user.name=Bench -c user.email=bench@localhost commit -m Begin'])
    git(origin, line);

  function cloneWith(RUNTHROUGH_STORE) {
    const HOME = mkdtempSync(join(scratch, 'home-'));
    git(HOME, `clone ${origin} project`);
    const options = {
      cwd: join(HOME, 'project'),
      env: { PATH: process.env.PATH, HOME, RUNTHROUGH_STORE, ...env(HOME) },
    };
    return {
      ...options,
      json: (...words) => JSON.parse(execFileSync(process.execPath, [CLI, ...words, '--json'], options)),
      /** Starts a command, and resolves once it has printed something. */
      async start(...words) {
        const child = spawn(process.execPath, [CLI, ...words], { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
        const ended = once(child, 'close');
        const said = String(await once(child.stdout, 'data'));
        return { pid: child.pid, said, ended, stop: (signal) => child.kill(signal) && ended };
      },
    };
  }
  const owner = cloneWith(url);
  owner.json('store', 'setup');
  const client = new pg.Client(url);
  await client.connect();
  return {
    owner,
    join: (login, kind) => cloneWith(owner.json('store', 'add', `${login}-${name}`, '--as', kind).url),
    query: async (sql, values) => (await client.query(sql, values)).rows,
    close: () => client.end(),
  };
}
