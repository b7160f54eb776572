// Times `status`, the inbox and an idle worker on a shared store.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PROGRAMS, requireOffline } from '../scripts/offline.js';
import { startPostgres } from '../scripts/postgres.js';
import { median } from './measure.js';
import { statusAgainstBareNode, ticked } from './status.js';
import { newTeam } from './team.js';

const scratch = process.argv[2];
requireOffline();
const server = await startPostgres(scratch);
const FILES = {
  'workflow.yaml': JSON.stringify({ schema_version: 1, phases: [{ id: 'check', role: 'none' }] }),
  'runthrough.yaml': 'store: RUNTHROUGH_STORE\n',
};

async function status() {
  const team = await newTeam(scratch, server, FILES);
  const ann = team.join('ann', 'person');
  ticked(ann.cwd, ann.env);
  const { cwd, env } = team.join('ben', 'person');
  await team.close();
  return { name: 'status on a shared store, against node -e 0', most: 4, ...statusAgainstBareNode(cwd, env) };
}

/** A team with `count` runs in each of these states. Their rows are copies of a real run's. */
async function teamWith(count, states) {
  const team = await newTeam(scratch, server, FILES);
  const steps = { working: [], waiting: ['advance'], ended: ['advance', 'approve'] };
  for (const id of states) {
    team.owner.json('start', '.', 'Task', '--id', id);
    for (const command of steps[id]) team.owner.json(command, id);
    if (id === 'waiting') team.owner.json('queue', id);
  }
  const copies = `generate_series(2, ${count}) as n`;
  await team.query(`
    insert into runthrough.ledger select project, run || n, seq, lines, attempt, login, at from runthrough.ledger, ${copies};
    insert into runthrough.runs
    select project, id || n, seq, hash, section, status, at - n * interval '1 minute', title, root || n, people, barred,
      is_followed, fields::jsonb || jsonb_build_object('id', id || n, 'root', id || n)
    from runthrough.runs, ${copies}`);
  await team.query('vacuum analyze');
  return team;
}

async function inbox() {
  const sides = [];
  for (const count of [100_000, 1000]) {
    const team = await teamWith(Math.ceil(count / 3), ['working', 'waiting', 'ended']);
    const { token } = team.owner.json('store', 'token', 'ann');
    const page = await team.join('page', 'server').start('serve', '--port', '0');
    const url = `${/http:\S+\//.exec(page.said)}api/runs`;
    const time = async () => {
      const began = performance.now();
      const runs = await (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).json();
      assert.equal(runs.length, 303);
      return performance.now() - began;
    };
    sides.push({ time, times: [], close: () => Promise.all([page.stop(), team.close()]) });
  }
  for (let round = 0; round < 51; round++) for (const { time, times } of sides) times.push(await time());
  for (const { close } of sides) await close();
  const [large, small] = sides.map(({ times }) => median(times));
  const detail = `${large.toFixed(1)} and ${small.toFixed(1)} ms`;
  return { name: "The inbox's first page of 100,000, against 1,000", value: large / small, most: 3, detail };
}

/** The milliseconds that a process's threads have had a core for. */
const cpuOf = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, thread) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10) / 1e6,
    0,
  );

async function idleWorker() {
  const sides = [];
  for (const count of [10_000, 10]) {
    const team = await teamWith(count, ['waiting']);
    const agent = ['--agent', 'claude-code', '--agent-path', PROGRAMS['claude-code']];
    sides.push({ team, host: team.join('worker', 'worker'), agent });
  }
  for (const side of sides) side.worker = await side.host.start('work', ...side.agent);
  const used = async ({ team, worker }) => {
    const sql = "select pid from pg_stat_activity where datname = current_database() and usename like 'worker%'";
    return new Map([worker, ...(await team.query(sql))].map(({ pid }) => [pid, cpuOf(pid)]));
  };
  await sleep(30_000);
  const before = await Promise.all(sides.map(used));
  await sleep(60_000);
  const [many, few] = (await Promise.all(sides.map(used))).map((after, side) =>
    [...after].reduce((sum, [pid, ms]) => sum + ms - (before[side].get(pid) ?? 0), 0),
  );
  for (const { team, worker } of sides) await Promise.all([worker.stop(), team.close()]);
  const detail = `${many.toFixed(0)} and ${few.toFixed(0)} ms of a core in a minute`;
  // Two idle processes differ by up to a tenth.
  return { name: 'An idle worker with 10,000 waiting, against 10', value: many / few, most: 1.1, detail };
}

try {
  console.log(JSON.stringify([await status(), await inbox(), await idleWorker()]));
} finally {
  await server.stop();
}
