// Times workers on a shared store, with Claude Code and a model that takes four seconds for each run.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ScriptedModel } from '../dist/index.js';
import { PROGRAMS, requireOffline } from '../scripts/offline.js';
import { startPostgres } from '../scripts/postgres.js';
import { internals } from './internals.js';
import { newTeam } from './team.js';

const scratch = process.argv[2];
requireOffline();
const program = (await internals(scratch, ['agents/registry'])).adapterNamed('claude-code');
const server = await startPostgres(scratch);
const FILES = { 'workflow.yaml': JSON.stringify({ schema_version: 1, phases: [{ id: 'build', writes: ['src/**'] }] }) };
const AGENT = ['--agent', 'claude-code', '--agent-path', PROGRAMS['claude-code']];

/** A team whose agents get these replies, and with these runs in its queue. */
async function queued(ids, script) {
  const model = await ScriptedModel.start(script);
  const team = await newTeam(scratch, server, FILES, (home) => program.configureForTest(home, model.url).env);
  for (const id of ids) team.owner.json('start', '.', 'Task', '--id', id, '--queue');
  return { ...team, model, close: () => Promise.all([team.close(), model.close()]) };
}

const work = (id, delay) => ({
  for: `The run ${id} is`,
  delay,
  call: [program.nativeCall({ kind: 'write', path: 'src/a.js', text: id }, true), program.hostToolCall('complete', {})],
});
const done = (id) => ({ for: `The run ${id} is`, say: 'Done.' });

async function draining(count) {
  const ids = Array.from({ length: 40 }, (_, at) => `r${at}`);
  const team = await queued(
    ids,
    ids.flatMap((id) => [work(id, 4), done(id)]),
  );
  const hosts = Array.from({ length: count }, (_, at) => team.join(`worker${at}`, 'worker'));
  const began = performance.now();
  await Promise.all(
    hosts.map(async (host) => (await host.start('work', '--concurrency', '1', '--until-idle', ...AGENT)).ended),
  );
  const seconds = (performance.now() - began) / 1000;
  assert.deepEqual(
    team.owner.json('list').map(({ status }) => status),
    ids.map(() => 'awaiting_review'),
  );
  await team.close();
  return seconds;
}

/** From the kill of a worker, some seconds into its job, to the first request of the next worker's agent. */
async function takeover(after) {
  const team = await queued(['r'], [work('r', 15), work('r', 0), done('r')]);
  const requests = async (count) => {
    while (team.model.requests.filter(({ text }) => text.includes('The run r is')).length < count) await sleep(50);
  };
  const first = await team.join('first', 'worker').start('work', ...AGENT);
  await requests(1);
  const second = await team.join('second', 'worker').start('work', ...AGENT);
  await sleep(after * 1000);
  await first.stop('SIGKILL');
  const began = performance.now();
  await requests(2);
  const seconds = (performance.now() - began) / 1000;
  await second.stop();
  await team.close();
  return seconds;
}

try {
  const takeovers = await Promise.all([0, 3, 6, 9].map(takeover));
  const [four, one] = [await draining(4), await draining(1)];
  const figures = [
    {
      name: 'Four workers on 40 runs, against one',
      value: one / four,
      least: 3.2,
      detail: `${four.toFixed(0)} and ${one.toFixed(0)} s`,
    },
    {
      name: "The takeover of a killed worker's run",
      value: Math.max(...takeovers),
      most: 60,
      unit: ' s',
      detail: `the longest of ${takeovers.map((seconds) => seconds.toFixed(0)).join(', ')} s`,
    },
  ];
  console.log(JSON.stringify(figures));
} finally {
  await server.stop();
}
