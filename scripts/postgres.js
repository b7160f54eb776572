// A PostgreSQL server of the caller's own, for the tests that restart it and for the bench.

import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const DEBIAN = '/usr/lib/postgresql';

/** The folder of the server's programs, if this machine has them. */
export const POSTGRES_BIN = [
  process.env.POSTGRES_BIN,
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
].find((folder) => folder && existsSync(join(folder, 'initdb')));

/** PostgreSQL will not run as root, so it gets another user id in a namespace of its own. */
const asUser = (program, ...args) => [
  'unshare',
  ['--user', '--map-user=65534', join(POSTGRES_BIN, program), ...args],
  { env: { PATH: process.env.PATH } },
];

/** Starts a server with password logins, whose files are in `folder`. `stop` with SIGQUIT is a crash. */
export async function startPostgres(folder, host = '127.0.0.1') {
  const [data, password] = [join(folder, 'data'), randomUUID()];
  writeFileSync(join(folder, 'password'), password);
  const options = [
    '--username=postgres',
    `--pwfile=${folder}/password`,
    '--auth=scram-sha-256',
    '--encoding=UTF8',
    '--no-locale',
    '--no-sync',
  ];
  const made = spawnSync(...asUser('initdb', ...options, data));
  if (made.status !== 0) throw new Error(`initdb failed: ${made.stderr}`);
  appendFileSync(join(data, 'pg_hba.conf'), 'host all all all scram-sha-256\n');
  let child;
  const server = {
    url: `postgres://postgres:${password}@${host}:5432/postgres`,
    async start() {
      child = spawn(...asUser('postgres', '-D', data, '-h', host, '-k', ''));
      let said = '';
      await new Promise((resolve, reject) => {
        child.stderr.on('data', (chunk) => {
          said = (said + chunk).slice(-4000);
          if (said.includes('ready to accept connections')) resolve();
        });
        child.on('close', () => reject(new Error(`PostgreSQL ended: ${said}`)));
      });
    },
    async stop(signal = 'SIGINT') {
      if (child.kill(signal)) await once(child, 'close');
    },
  };
  await server.start();
  return server;
}
