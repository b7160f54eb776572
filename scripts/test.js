// Runs the tests: first the unit and integration tiers, then those of real agent programs. Other arguments go to vitest.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { LONG_TESTS } from './long-tests.js';
import { obstacle, runOffline } from './offline.js';
import { missingPrograms } from './programs.js';
import { root } from './source-hash.js';

const OWN = ['--agents-only', '--require-all', '--long'];
const [isAgentsOnly, isRequired, isLong] = OWN.map((flag) => process.argv.includes(flag));
const args = process.argv.slice(2).filter((arg) => !OWN.includes(arg));
const vitest = (...projects) => [
  join(root, 'node_modules/vitest/vitest.mjs'),
  'run',
  ...projects.flatMap((project) => ['--project', project]),
  ...(args.length > 0 ? ['--passWithNoTests', ...args] : []),
];

const namesFiles = args.some((arg) => !arg.startsWith('-'));
const leftOut = isAgentsOnly || isRequired || isLong || namesFiles ? [] : LONG_TESTS;
const core = [...vitest('unit', 'integration'), ...leftOut.flatMap((file) => ['--exclude', file])];
const statuses = isAgentsOnly ? [] : [spawnSync(process.execPath, core, { cwd: root, stdio: 'inherit' }).status];
if (leftOut.length > 0)
  console.log(`The long tests were left out. "npm test -- --long" has them too:\n  ${leftOut.join('\n  ')}`);
const SERVICES = {
  AMQP_URL: 'a RabbitMQ broker',
  POSTGRES_URL: 'a Postgres server',
  PGVECTOR_URL: 'a Postgres server with pgvector',
  NEWER_NODE: 'Node 24, for the newest Pi,',
};
for (const [variable, service] of Object.entries(SERVICES)) {
  if (isAgentsOnly || process.env[variable]) continue;
  console.log(`The tests that need ${service} were left out, because ${variable} is not set.`);
  statuses.push(Number(isRequired));
}
for (const program of missingPrograms()) {
  console.log(`The tests that need ${program} were left out, because it is not installed.`);
  statuses.push(Number(isRequired));
}
const why = obstacle();
if (why) {
  const files = ['tests/agents', 'tests/hosts'].flatMap((folder) =>
    readdirSync(join(root, folder)).flatMap((name) => (name.endsWith('.test.js') ? `${folder}/${name}` : [])),
  );
  console.log(`The tests of real agent programs were left out, because ${why}:`);
  for (const name of files) console.log(`  ${name}`);
}
statuses.push(why ? Number(isAgentsOnly || isRequired) : runOffline(vitest('agents', 'agent-versions')).status);
// These add a bridge and routes to their namespace, so they get one of their own.
if (!why) statuses.push(runOffline(vitest('hosts')).status);
process.exit(statuses.every((status) => status === 0) ? 0 : 1);
