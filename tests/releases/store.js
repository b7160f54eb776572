// Stores a project as this build writes it, with all that the build says of it, in a folder named for the version.
// Run it once for a release that stores anything in a new way. It needs what "npm run test:agents" needs.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { ScriptedModel } from '../../dist/index.js';
import { PROGRAMS, requireOffline, runOffline } from '../../scripts/offline.js';
import { root } from '../../scripts/source-hash.js';
import { listFiles, WORKTREE_RECORD, writeFiles } from './file-list.js';
import { beginHistory, exportHistory, STEADY_ENV } from './history.js';

if (!process.argv.includes('--inside')) process.exit(runOffline([fileURLToPath(import.meta.url), '--inside']).status);
requireOffline();

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const out = join(root, 'tests/releases', version);
if (existsSync(out)) throw new Error(`${version} is stored already. What a release stored must never change.`);

// What is stored has these two paths without their beginning, as /project and /state-home.
const top = realpathSync(mkdtempSync(join(tmpdir(), 'release-')));
const [place, stateHome] = [join(top, 'project'), join(top, 'state-home')];
const write = (path, content) => writeFiles(place, { [path]: content });
async function cli(args, { status = 0, env } = {}) {
  const words = [join(root, 'dist/cli.cjs'), ...(Array.isArray(args) ? args : args.split(' ')), '--json'];
  const child = spawn(process.execPath, words, {
    cwd: place,
    env: { ...STEADY_ENV, XDG_STATE_HOME: stateHome, ...env },
  });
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
write(
  'parent.yaml',
  `schema_version: 1
name: parent
phases:
  - id: plan
    artifacts_out: [plan.md]
    advance: auto
  - id: reviews
    parallel:
      left: { workflow: review.yaml }
      right: { workflow: review.yaml }
    advance: auto
  - id: build
    for_each: { items: plan.md, workflow: item.yaml, concurrency: 2 }
`,
);
write('review.yaml', 'schema_version: 1\nphases:\n  - { id: review, artifacts_out: [review.md], advance: auto }\n');
write('item.yaml', 'schema_version: 1\nphases:\n  - { id: work, writes: [src/**], advance: auto }\n');
write(
  'query.yaml',
  `schema_version: 1
name: query
uses: [sql]
decisions:
  sql_approved: [query]
phases:
  - { id: query, artifacts_out: [sql_final.sql], advance: auto }
`,
);
write('workspace.yaml', 'schema_version: 1\nrelational: { transport: embedded, load: [db.sql] }\n');
write('db.sql', "create table towns (name text);\ninsert into towns values ('Århus'), ('Zürich'), ('Porto');\n");
beginHistory(place, '*.yaml db.sql');

const SELECT = {
  title: 'What is a town?',
  decision: 'term_clarified',
  options: [{ id: 'town', label: 'A town has a council', detail: 'Villages are left out' }],
};
const CONFIRM = { title: 'Is this the query?', artifact: 'sql_final.sql', decision: 'sql_approved' };

/** Writes a file of the project in a run's checkout, which may be a worktree. */
async function writeFor(id, path, content) {
  const { worktree } = await cli(`status ${id}`);
  writeFiles(worktree?.path ?? place, { [path]: content });
}
async function review(id, name) {
  await writeFor(id, `runs/${id}/reviews/${name}/review.md`, 'No findings\n');
  await cli(`complete ${id}.${name}`);
}

const STEPS = {
  plan: (id) => writeFor(id, `runs/${id}/plan.md`, '# Plan\n\n- [ ] Count the towns\n'),
  prose: (id) => write(`runs/${id}/plan.md`, 'A plan with no box\n'),
  parts: (id) => write(`runs/${id}/parts/größe.txt`, 'By size\n'),
  secret: (id) => write(`.git/runthrough/runs/${id}/private/secret.md`, 'For the agent alone\n'),
  notes: (id) => write(`runs/${id}/notes.md`, 'Some notes\n'),
  async tick(id) {
    const plan = `runs/${id}/plan.md`;
    const folder = (await cli(`status ${id}`)).worktree?.path ?? place;
    writeFiles(folder, { [plan]: readFileSync(join(folder, plan), 'utf8').replace('[ ]', '[x]') });
  },
  code: (id) => writeFor(id, 'src/count.txt', 'Three towns\n'),
  allow: (id) => cli(`allow ${id} --host towns.example --note Census`),
  list: (id) => writeFor(id, `runs/${id}/plan.md`, '- [ ] Count the towns\n- [ ] Count the villages\n'),
  left: (id) => review(id, 'left'),
  right: (id) => review(id, 'right'),
  async items(id) {
    await writeFor(`${id}.1`, 'src/towns.txt', 'Three\n');
    await writeFor(`${id}.2`, 'src/villages.txt', 'None\n');
    await cli(`complete ${id}.1`);
  },
  async query(id) {
    write(`runs/${id}/sql_final.sql`, "select name from towns where name = 'Porto'\n");
    await cli(['call', 'reviewer_confirm', JSON.stringify(CONFIRM), '--run', id]);
    await cli(`answer ${id} --confirm`);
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
      write(`${folder}/${name}`, readFileSync(join(place, folder, name), 'utf8').replaceAll(top, ''));
  },
};
const RUNS = {
  working: 'plan parts secret complete approve tamper restore notes complete approve reopen plan complete approve',
  in_review: 'agent',
  asked: 'ask',
  choosing: 'select',
  halted: 'prose blocked',
  cancelled: 'plan complete changes cancel',
  complete: 'ask reply select answer plan complete approve skip tick code complete approve attest',
  built: 'plan complete approve skip tick code complete',
  queued: '',
  allowed: 'allow',
  parallel: 'list complete left',
  for_each: 'list complete left right advance items',
  query: 'query complete',
};
const STARTS = {
  asked: '. --tier short',
  built: '. --worktree',
  queued: '. --queue',
  parallel: 'parent.yaml',
  for_each: 'parent.yaml --worktree',
  query: 'query.yaml',
};
const CHILDREN = ['parallel.left', 'parallel.right', 'for_each.1', 'for_each.2'];
for (const [id, steps] of Object.entries(RUNS)) {
  const [workflow, ...flags] = (STARTS[id] ?? '.').split(' ');
  await cli(['start', workflow, 'Count the towns', '--id', id, ...flags]);
  for (const step of steps.split(' ').filter(Boolean)) await (STEPS[step] ? STEPS[step](id) : cli(`${step} ${id}`));
}
const { decisions } = await cli('status complete');
await cli(`sql memory save-one --run complete --seq ${decisions[0].seq}`);
await cli('sql save query');
await cli('sql index');
await cli('record complete --out scenarios/recorded');

const questions = [
  'list',
  ...[...Object.keys(RUNS), ...CHILDREN].flatMap((id) =>
    ['status', 'log', 'verify'].map((command) => `${command} ${id}`),
  ),
  'verify complete --complete',
  'sql memory list',
];
const said = {};
for (const question of questions) said[question] = await cli(question);

const POINTER = '.git/runthrough/worktrees-folder';
const worktrees = {
  project: {
    ...listFiles(place, (path) => WORKTREE_RECORD.test(path)),
    [POINTER]: readFileSync(join(place, POINTER), 'utf8'),
  },
  'state-home': listFiles(stateHome, (path) => /^runthrough($|\/worktrees)/.test(path)),
};
const json = (value) => `${JSON.stringify(value, null, 1).replaceAll(top, '')}\n`;
const isKept = (path) => !/\/(\.git|\.gitignore|database|worktrees-folder)$/.test(path);
cpSync(place, join(out, 'project'), { recursive: true, filter: isKept });
// Git tracks nothing inside a folder named .git.
cpSync(join(place, '.git/runthrough'), join(out, 'state'), { recursive: true, filter: isKept });
writeFiles(out, { 'said.json': json(said), 'worktrees.json': json(worktrees), 'history.txt': exportHistory(place) });
cpSync(join(root, 'docs/reference/commands.md'), join(out, 'commands.md'));
rmSync(top, { recursive: true });

const local = [top, root, process.env.HOME].flatMap((path) => ['-e', path]);
const { stdout: found } = spawnSync('grep', ['-rlF', ...local, out], { encoding: 'utf8' });
if (found) throw new Error(`Do not commit ${version}. These files have a path of this machine:\n${found}`);
