// Times `run` on one of delivery's reviews and on all three, with a model that takes two seconds for each reply.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ScriptedModel } from '../dist/index.js';
import { PROGRAMS, requireOffline } from '../scripts/offline.js';
import { root } from '../scripts/source-hash.js';
import { put } from './eight-phases.js';
import { internals } from './internals.js';
import { CLI, median } from './measure.js';

const scratch = process.argv[2];
requireOffline();
const { adapterNamed } = await internals(scratch, ['agents/registry']);

async function reviewing(agent, names) {
  const program = adapterNamed(agent);
  const [HOME, cwd] = [mkdtempSync(join(scratch, 'home-')), mkdtempSync(join(scratch, 'project-'))];
  const parallel = Object.fromEntries(names.map((name) => [name, { workflow: `delivery/${name}-review.yaml` }]));
  put(
    join(cwd, 'workflow.yaml'),
    JSON.stringify({ schema_version: 1, phases: [{ id: 'reviews', parallel, advance: 'auto' }] }),
  );
  cpSync(join(root, 'workflows/delivery'), join(cwd, 'delivery'), { recursive: true });
  const script = names.flatMap((name) => {
    const [path, text] = [`runs/r/reviews/${name}/${name}-review.md`, '- [x] No findings.\n'];
    const write =
      program.nativeCall({ kind: 'write', path, text }, true) ?? program.hostToolCall('write', { path, content: text });
    const replies = [{ call: write }, { call: program.hostToolCall('complete', {}) }, { say: 'Done.' }];
    return replies.map((reply) => ({ ...reply, for: `${name}-review.md`, delay: 2 }));
  });
  const model = await ScriptedModel.start(script);
  const configured = program.configureForTest(HOME, model.url);
  const options = { cwd, env: { PATH: process.env.PATH, HOME, ...configured.env } };
  for (const command of ['init', 'add .', '-c user.name=Bench -c user.email=bench@localhost commit -m Begin'])
    execFileSync('git', command.split(' '), { ...options, stdio: 'ignore' });
  execFileSync(process.execPath, [CLI, 'start', '.', 'Task', '--id', 'r'], options);
  const flags = ['--agent', agent, '--agent-path', PROGRAMS[agent], '--model', configured.model, '--json'];
  const began = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, 'run', 'r', ...flags], options);
  const ms = performance.now() - began;
  assert.equal(JSON.parse(stdout).status, 'complete');
  await model.finish();
  return ms;
}

const figures = [];
for (const agent of Object.keys(PROGRAMS)) {
  const rounds = [];
  for (let round = 0; round < 3; round++)
    rounds.push([await reviewing(agent, ['self', 'critic', 'security']), await reviewing(agent, ['self'])]);
  const [three, one] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
  const detail = `${(three / 1000).toFixed(1)} and ${(one / 1000).toFixed(1)} s`;
  figures.push({ name: `Three reviews through ${agent}, against one`, value: three / one, most: 1.4, detail });
}
console.log(JSON.stringify(figures));
