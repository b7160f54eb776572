// Stores a project as this build writes it, with all that the build says of it, in a folder named for the version.
// Run it once for a release that stores anything in a new way. It needs what "npm run test:agents" needs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { ScriptedModel } from '../../dist/index.js';
import { PROGRAMS, requireOffline, runOffline } from '../../scripts/offline.js';
import { root } from '../../scripts/source-hash.js';
import { beginHistory, STEADY_ENV } from './history.js';

if (!process.argv.includes('--inside')) process.exit(runOffline([fileURLToPath(import.meta.url), '--inside']).status);
requireOffline();

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const out = join(root, 'tests/releases', version);
if (existsSync(out)) throw new Error(`${version} is stored already. What a release stored must never change.`);

const place = mkdtempSync(join(tmpdir(), 'release-'));
function write(path, content) {
  mkdirSync(dirname(join(place, path)), { recursive: true });
  writeFileSync(join(place, path), content);
}
async function cli(args, { status = 0, env } = {}) {
  const words = [join(root, 'dist/cli.cjs'), ...(Array.isArray(args) ? args : args.split(' ')), '--json'];
  const child = spawn(process.execPath, words, { cwd: place, env: { ...STEADY_ENV, ...env } });
  const [said, [exit]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (exit !== status) throw new Error(`"${args}" exited ${exit}: ${said}`);
  return JSON.parse(said);
}

write('runthrough.yaml', 'reviewers: [lead]\n');
write(
  'workflow.yaml',
  `schema_version: 1
name: kept
uses: [sql]
default_tier: full
tiers:
  full: {}
  short: { skip: [notes] }
decisions:
  term_clarified: [plan]
commands:
  tests: [node, -e, '0']
invariants:
  - { before: complete, approved: [plan] }
phases:
  - id: plan
    artifacts_out: [plan.md]
    artifacts_optional: [parts/, secret.md]
    private: [secret.md]
    on_blocked: { reopen: plan, attempts: 1 }
    prerequisites:
      - file_has_checkboxes: plan.md
  - id: notes
    artifacts_out: [notes.md]
    skippable: true
  - id: build
    writes: [src/**]
    ticks: [plan.md]
    prerequisites:
      - command_succeeds: tests
      - checkboxes_done: plan.md
`,
);
write('workspace.yaml', 'schema_version: 1\nrelational: { transport: embedded, load: [db.sql] }\n');
write('db.sql', "create table towns (name text);\ninsert into towns values ('Århus'), ('Zürich'), ('Porto');\n");
beginHistory(place);

const SELECT = {
  title: 'What is a town?',
  decision: 'term_clarified',
  options: [{ id: 'town', label: 'A town has a council', detail: 'Villages are left out' }],
};
const STEPS = {
  plan: (id) => write(`runs/${id}/plan.md`, '# Plan\n\n- [ ] Count the towns\n'),
  prose: (id) => write(`runs/${id}/plan.md`, 'A plan with no box\n'),
  parts: (id) => write(`runs/${id}/parts/größe.txt`, 'By size\n'),
  secret: (id) => write(`.git/runthrough/runs/${id}/private/secret.md`, 'For the agent alone\n'),
  notes: (id) => write(`runs/${id}/notes.md`, 'Some notes\n'),
  tick(id) {
    const plan = `runs/${id}/plan.md`;
    write(plan, readFileSync(join(place, plan), 'utf8').replace('[ ]', '[x]'));
  },
  tamper: (id) => appendFileSync(join(place, `runs/${id}/plan.md`), 'Slipped in\n'),
  blocked: (id) => cli(`complete ${id}`, { status: 1 }),
  ask: (id) => cli(['call', 'ask', '{"question":"Which year?"}', '--run', id]),
  select: (id) => cli(['call', 'reviewer_select', JSON.stringify(SELECT), '--run', id]),
  answer: (id) => cli(`answer ${id} --choose town`),
  reply: (id) => cli(`reply ${id} --text 2025`),
  changes: (id) => cli(`request-changes ${id} --note Shorter`),
  reopen: (id) => cli(`reopen ${id} --phase plan --note Again`),
  attest: (id) => cli(`attest ${id} --with-private`),
  async agent(id) {
    const content = '- [ ] Count the towns\n';
    const model = await ScriptedModel.start(
      [
        { call: { tool: 'Write', args: { file_path: join(place, `runs/${id}/plan.md`), content } } },
        { call: { tool: 'mcp__runthrough__complete', args: {} } },
        { say: 'Done.' },
      ],
      { patient: true },
    );
    const env = { HOME: process.env.HOME, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy' };
    await cli(['run', id, '--agent', 'claude-code', '--agent-path', PROGRAMS['claude-code']], { status: 3, env });
    await model.close();
    const folder = `.git/runthrough/runs/${id}/transcripts`;
    for (const name of readdirSync(join(place, folder)))
      write(`${folder}/${name}`, readFileSync(join(place, folder, name), 'utf8').replaceAll(place, '/project'));
  },
};
const RUNS = {
  working: 'plan parts secret complete approve tamper restore notes complete approve reopen plan complete approve',
  in_review: 'agent',
  asked: 'ask',
  choosing: 'select',
  halted: 'prose blocked',
  cancelled: 'plan complete changes cancel',
  complete: 'ask reply select answer plan complete approve skip tick complete approve attest',
};
for (const [id, steps] of Object.entries(RUNS)) {
  await cli(['start', '.', 'Count the towns', '--id', id, ...(id === 'asked' ? ['--tier', 'short'] : [])]);
  for (const step of steps.split(' ')) await (STEPS[step] ? STEPS[step](id) : cli(`${step} ${id}`));
}
const { decisions } = await cli('status complete');
await cli(`sql memory save-one --run complete --seq ${decisions[0].seq}`);
await cli('sql index');
await cli('record complete --out scenarios/recorded');

const questions = [
  'list',
  ...Object.keys(RUNS).flatMap((id) => ['status', 'log', 'verify'].map((command) => `${command} ${id}`)),
  'verify complete --complete',
  'sql memory list',
];
const said = {};
for (const question of questions) said[question] = await cli(question);

const isKept = (path) => !/\/(\.git|database)$/.test(path);
cpSync(place, join(out, 'project'), { recursive: true, filter: isKept });
// Git tracks nothing inside a folder named .git.
cpSync(join(place, '.git/runthrough'), join(out, 'state'), { recursive: true, filter: isKept });
writeFileSync(join(out, 'said.json'), `${JSON.stringify(said, null, 1).replaceAll(place, '/project')}\n`);
cpSync(join(root, 'docs/reference/commands.md'), join(out, 'commands.md'));
rmSync(place, { recursive: true });
