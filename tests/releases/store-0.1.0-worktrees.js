// Has release 0.1.0 make a git project with worktree runs of `delivery`, and stores it in 0.1.0/worktrees.
// Its argument is a checkout of that release that has been built.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { listFiles, WORKTREE_RECORD, writeFiles } from './file-list.js';
import { beginHistory, exportHistory, STEADY_ENV } from './history.js';

const out = fileURLToPath(new URL('0.1.0/worktrees', import.meta.url));
if (existsSync(out)) throw new Error('It is stored already. What a release stored must never change.');

const [place, library] = [1, 2].map(() => realpathSync(mkdtempSync(join(tmpdir(), 'release-'))));
const run = (program, args, cwd = place) => execFileSync(program, args, { cwd, env: STEADY_ENV, encoding: 'utf8' });

// A ledger has the path of its workflow, which is relative only if the package is installed in the project.
const installed = join(place, 'node_modules/runthrough');
for (const name of ['package.json', 'dist', 'workflows'])
  cpSync(resolve(process.argv[2], name), join(installed, name), { recursive: true });
symlinkSync(resolve(process.argv[2], 'node_modules'), join(installed, 'node_modules'));
const cli = (...args) => JSON.parse(run(process.execPath, [join(installed, 'dist/cli.cjs'), ...args, '--json']));

writeFiles(library, { 'library.txt': 'A submodule\n' });
beginHistory(library, 'library.txt');
writeFiles(place, {
  '.gitignore': '*.log\nnode_modules/\n',
  '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = ../library\n',
  'runthrough.yaml': 'reviewers: [lead]\ncommands:\n  tests: [node, test.cjs]\n',
  'test.cjs': "require('node:assert').match(require('./src/greet.cjs'), /^Hello/);\n",
  'src/greet.cjs': "module.exports = 'Hello';\n",
  'src/unused.cjs': '// Nothing needs this.\n',
  lib: null,
});
beginHistory(place, '.');
const pinned = run('git', ['rev-parse', 'HEAD'], library).trim();
run('git', ['update-index', '--add', '--cacheinfo', `160000,${pinned},lib`]);
run('git', ['commit', '-m', 'Add a submodule']);

const DOCUMENTS = {
  'requirements.md': '# Goal\n\nGreet.\n\n# Acceptance criteria\n\nIt SHALL greet all.\n\n# Out of scope\n\nNames.\n',
  'design.md': '# Approach\n\nOne string.\n\n# Alternatives\n\nA function.\n\n# Risks\n\nIt is longer.\n',
  'testing-plan.md': '# Tests\n\ntest.cjs\n\n# Not tested\n\nOther languages.\n',
  'tasks.md': '- [ ] Change the greeting\n',
};
const treeOf = (id) => join(place, '.runthrough/worktrees', id);

function implement(id) {
  cli('start', 'delivery', 'Greet everyone', '--id', id, '--worktree');
  for (const [name, text] of Object.entries(DOCUMENTS)) {
    writeFiles(treeOf(id), { [`runs/${id}/${name}`]: text });
    for (const command of ['complete', 'approve']) cli(command, id);
  }
  writeFiles(treeOf(id), {
    'src/greet.cjs': "module.exports = 'Hello, ' + require('./whom.cjs');\n",
    'src/whom.cjs': "module.exports = 'everyone';\n",
    'debug.log': 'Git ignores this.\n',
  });
  rmSync(join(treeOf(id), 'src/unused.cjs'));
}

function submit(id) {
  const tasks = `runs/${id}/tasks.md`;
  writeFiles(treeOf(id), { [tasks]: readFileSync(join(treeOf(id), tasks), 'utf8').replace('[ ]', '[x]') });
  for (let status = cli('complete', id); status.status === 'working'; status = cli('complete', id))
    if (status.phase.endsWith('-review'))
      writeFiles(treeOf(id), { [`runs/${id}/${status.phase}.md`]: '- [x] No findings\n' });
}

const IN_WORKTREES = ['working', 'in_review', 'complete'];
for (const id of IN_WORKTREES) implement(id);
for (const id of ['in_review', 'complete']) submit(id);
for (const command of ['approve', 'attest']) cli(command, 'complete');
cli('start', 'delivery', 'Greet everyone', '--id', 'plain');

const questions = [
  'list',
  ...[...IN_WORKTREES, 'plain'].flatMap((id) => ['status', 'log', 'verify'].map((command) => `${command} ${id}`)),
  'verify complete --complete',
];
const said = Object.fromEntries(questions.map((question) => [question, cli(...question.split(' '))]));
const changes = Object.fromEntries(
  IN_WORKTREES.map((id) => [id, run('git', ['status', '--short', '-uall'], treeOf(id))]),
);
const files = listFiles(place, (path) => !/^(\.git|node_modules)(\/|$)/.test(path) || WORKTREE_RECORD.test(path));
const json = (value) => `${JSON.stringify(value, null, 1).replaceAll(place, '/project')}\n`;
writeFiles(out, {
  'files.json': json(files),
  'said.json': json(said),
  'git-status.json': json(changes),
  'history.txt': exportHistory(place),
});
for (const folder of [place, library]) rmSync(folder, { recursive: true });
