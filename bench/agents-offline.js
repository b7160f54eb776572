// Times one scenario through each program, and the program by itself for the same starts and turns.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ScriptedModel } from '../dist/index.js';
import { PROGRAMS, requireOffline } from '../scripts/offline.js';
import { internals } from './internals.js';
import { CLI, median, timeNode } from './measure.js';

const ROUNDS = 5;
const SCENARIO = 'workflows/delivery/scenarios/happy-path';
const scratch = process.argv[2];
requireOffline();
const { adapterNamed } = await internals(scratch, ['agents/registry']);

/** Each program's plainest way to run headless, and a call of its own that starts no process. */
const ALONE = {
  'claude-code': {
    args: '-p --output-format stream-json --verbose --strict-mcp-config --permission-mode acceptEdits --no-session-persistence',
    call: (path) => ({ tool: 'Write', args: { file_path: path, content: 'Text.' } }),
  },
  pi: { args: '--no-session --mode json -p', call: (path) => ({ tool: 'write', args: { path, content: 'Text.' } }) },
  codex: { args: 'exec --json --skip-git-repo-check --ephemeral', call: () => ({ tool: 'list_mcp_resources' }) },
  opencode: {
    args: 'run --format json',
    call: (filePath) => ({ tool: 'write', args: { filePath, content: 'Text.' } }),
  },
};

function through(agent, ...flags) {
  const { ms, stdout } = timeNode([
    CLI,
    'test',
    SCENARIO,
    '--json',
    '--agent',
    agent,
    '--agent-path',
    PROGRAMS[agent],
    ...flags,
  ]);
  return { ms, ...JSON.parse(stdout).scenarios[0] };
}

/** The turns of each start, and whether it has a shell, from the transcripts. */
function startsOf(agent) {
  const { kept } = through(agent, '--keep');
  const folder = join(kept, '.runthrough/runs');
  const transcripts = readdirSync(folder, { recursive: true }).filter((name) => name.includes('/transcripts/'));
  const starts = transcripts.map((name) => {
    const events = readFileSync(join(folder, name), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const hasShell = events.some(({ type, text }) => type === 'prompt' && text.includes('## What you may run'));
    return { turns: events.findLast(({ type }) => type === 'usage').usage.turns, hasShell };
  });
  rmSync(kept, { recursive: true });
  return starts;
}

async function alone(agent, starts) {
  const { args, call } = ALONE[agent];
  const [HOME, cwd] = [mkdtempSync(join(scratch, 'home-')), mkdtempSync(join(scratch, 'project-'))];
  const script = starts.flatMap(({ turns }, start) => [
    ...Array.from({ length: turns - 1 }, (_, turn) => ({ call: call(`${start}-${turn}.md`) })),
    { say: 'Done.' },
  ]);
  const model = await ScriptedModel.start(script);
  const configured = adapterNamed(agent).configureForTest(HOME, model.url);
  const options = {
    cwd,
    env: { PATH: process.env.PATH, HOME, ...configured.env },
    stdio: ['pipe', 'ignore', 'ignore'],
  };
  const began = performance.now();
  for (const { hasShell } of starts) {
    const tools = agent === 'claude-code' ? ['--tools', `Read,Write,Edit${hasShell ? ',Bash' : ''}`] : [];
    const child = spawn(PROGRAMS[agent], [...args.split(' '), ...tools, '--model', configured.model], options);
    child.stdin.end('Do the work.');
    assert.deepEqual(await once(child, 'exit'), [0, null]);
  }
  const ms = performance.now() - began;
  await model.finish();
  return ms;
}

const figures = [];
for (const agent of Object.keys(PROGRAMS)) {
  const starts = startsOf(agent);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([through(agent).ms, await alone(agent, starts)]);
  const [ours, theirs] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
  const turns = starts.reduce((sum, start) => sum + start.turns, 0);
  const detail = `${(ours / 1000).toFixed(1)} s against ${(theirs / 1000).toFixed(1)} s, ${starts.length} starts and ${turns} turns`;
  figures.push({ name: `A scenario through ${agent}, against it alone`, value: ours / theirs, most: 1.5, detail });
}
console.log(JSON.stringify(figures));
