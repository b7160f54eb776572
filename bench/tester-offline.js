// Times the tester's routes against the same agent, git and builder run bare, and then twenty proposals at once.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ScriptedModel } from '../dist/index.js';
import { PROGRAMS, requireOffline } from '../scripts/offline.js';
import { callRoute } from '../tests/support/orchestrator.js';
import { makeRepositories } from '../tests/support/repositories.js';
import { PROPOSAL, SIDECAR } from '../tests/support/tester.js';
import { internals } from './internals.js';
import { CLI, median } from './measure.js';

const ROUNDS = 5;
const REGISTRY = '127.0.0.1:5000';
const scratch = process.argv[2];
const at = (...parts) => join(scratch, ...parts);
requireOffline();

const { claudeCode } = await internals(scratch, ['agents/claude-code/adapter']);
const repositories = makeRepositories(scratch);
const model = await ScriptedModel.start([]);
mkdirSync(at('home'));
writeFileSync(at('actor-agentic-context.yaml'), JSON.stringify(SIDECAR));
writeFileSync(
  at('storage.conf'),
  `[storage]\ndriver = "vfs"\ngraphroot = "${at('graph')}"\nrunroot = "${at('run')}"\n`,
);
writeFileSync(
  at('registry.yml'),
  JSON.stringify({ version: 0.1, storage: { filesystem: { rootdirectory: at('images') } }, http: { addr: REGISTRY } }),
);
const env = {
  ...claudeCode.configureForTest(at('home'), model.url).env,
  ...{
    PATH: process.env.PATH,
    HOME: at('home'),
    CONTAINERS_STORAGE_CONF: at('storage.conf'),
    BUILDAH_ISOLATION: 'chroot',
  },
};
const registry = spawn('docker-registry', ['serve', at('registry.yml')], { env, stdio: 'ignore' });
const server = spawn(
  process.execPath,
  [CLI, 'tester', 'serve', scratch, '--json', '--port', '0', '--agent-path', PROGRAMS['claude-code']],
  {
    env: { ...env, GITHUB_TOKEN: 'dummy-token', GIT_BASE_URL: `file://${at('git')}`, IMAGE_REGISTRY: REGISTRY },
    stdio: ['ignore', 'pipe', 'ignore'],
  },
);

const proposing = { say: JSON.stringify(PROPOSAL) };
const tests = (round) => `def test_e1(): assert ${round}\ndef test_e2(): pass\n`;
const writing = (round) => [
  { call: { tool: 'Write', args: { file_path: 'backend/tests/test_new.py', content: tests(round) } } },
  { say: 'Done.' },
];
const task = (task_id) => ({
  task_id,
  title: 'Read widgets',
  definition_of_done: ['It reads.'],
  components: ['backend'],
});

function bare(cwd, ...argv) {
  const running = promisify(execFile)(argv[0], argv.slice(1), { cwd, env });
  running.child.stdin.end();
  return running;
}
const agent = (cwd, tools) =>
  bare(
    cwd,
    PROGRAMS['claude-code'],
    ...`-p Work --output-format stream-json --verbose --permission-mode acceptEdits --no-session-persistence --tools ${tools}`.split(
      ' ',
    ),
  );

async function timed(steps, work) {
  model.add(...steps);
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

try {
  const url = `http://127.0.0.1:${JSON.parse(await once(server.stdout, 'data')).port}`;
  const asking = async (route, payload) => assert.equal((await callRoute(url, route, payload)).status, 200);
  const rounds = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const [one, two, ref] = [at(`propose-${round}`), at(`test-${round}`), `${REGISTRY}/bare/tests:${round}`];
    rounds.push([
      await timed([proposing], () => asking('propose-acceptance', task(`T-${round}`))),
      await timed([proposing], async () => {
        await bare(scratch, 'git', 'clone', '--depth=1', `file://${repositories.testing}`, one);
        await bare(one, 'git', 'clone', '--depth=1', `file://${repositories.implementation}`, 'implementation');
        await agent(one, 'Read');
      }),
      await timed(writing(round), () =>
        asking('test-task', { ...task(`T-${round}`), acceptance_surface: PROPOSAL.expectations }),
      ),
      await timed(writing(`${round}0`), async () => {
        await bare(scratch, 'git', 'clone', `file://${repositories.testing}`, two);
        await agent(two, 'Read,Write,Edit');
        await bare(two, 'git', 'add', 'backend/tests');
        await bare(two, 'git', '-c', 'user.name=bench', '-c', 'user.email=bench@localhost', 'commit', '-m', 'Test');
        await bare(two, 'git', 'push', 'origin', `HEAD:refs/heads/bare/${round}`);
        await bare(two, 'buildah', 'build', '--file', 'runner/Dockerfile', '--tag', ref, 'backend/tests');
        await bare(two, 'buildah', 'push', '--tls-verify=false', ref);
        await bare(two, 'buildah', 'rmi', ref);
      }),
    ]);
  }
  const seconds = [0, 1, 2, 3].map((column) => median(rounds.slice(1).map((round) => round[column])));
  const added = (route, ours, theirs) => ({
    name: `What the server adds to ${route}`,
    value: Math.max(0, ours - theirs),
    most: 1,
    unit: ' s',
    detail: `${ours.toFixed(2)} against ${theirs.toFixed(2)} s`,
  });

  let replies;
  const all = await timed(Array(20).fill(proposing), async () => {
    replies = await Promise.all(
      Array.from({ length: 20 }, (_, n) => callRoute(url, 'propose-acceptance', task(`MANY-${n}`))),
    );
  });
  const finished = replies.filter(({ body }) => body.expectations?.length === 2).length;
  const overlapping = {
    name: 'Overlapping proposals that finish, of 20',
    value: finished,
    least: 20,
    unit: '',
    detail: `in ${all.toFixed(1)} s`,
  };
  console.log(
    JSON.stringify([
      added('propose-acceptance', ...seconds.slice(0, 2)),
      added('test-task', ...seconds.slice(2)),
      overlapping,
    ]),
  );
} finally {
  for (const child of [server, registry]) await once(child.kill() && child, 'close');
  await model.close();
}
