import { execFileSync } from 'node:child_process';

const WHO = { NAME: 'lead', EMAIL: 'lead@localhost', DATE: '2026-01-01T00:00:00Z' };

/** Nothing of this machine but PATH. A commit that is made with it has the same hash everywhere. */
export const STEADY_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) => Object.entries(WHO).map(([key, value]) => [`GIT_${role}_${key}`, value])),
  ),
};

/** One repository cannot hold another, so a stored project's first commit is made anew. */
export function beginHistory(cwd, files = 'workflow.yaml runthrough.yaml') {
  const steps = ['init --initial-branch main', 'config user.name lead', `add ${files}`, 'commit -m Begin'];
  for (const step of steps) execFileSync('git', step.split(' '), { cwd, env: STEADY_ENV, stdio: 'pipe' });
}

const git = (cwd, args, input) =>
  execFileSync('git', args, { cwd, env: STEADY_ENV, input, encoding: 'utf8', stdio: 'pipe' });

/** A fast-import stream has no ref to a tree, so each such tree is stored as a commit under this name. */
const TREES = 'refs/stored-trees/';

const refsOf = (cwd, pattern) =>
  git(cwd, ['for-each-ref', '--format=%(objecttype) %(refname)', pattern])
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split(' '));

/** Every ref of a repository, with all that it reaches, as a fast-import stream. It adds refs to that repository. */
export function exportHistory(cwd) {
  const names = refsOf(cwd, 'refs/').map(([type, name]) => {
    if (type !== 'tree') return name;
    git(cwd, ['update-ref', TREES + name, git(cwd, ['commit-tree', '-m', 'Tree', name]).trim()]);
    return TREES + name;
  });
  return git(cwd, ['fast-export', ...names]);
}

/** Makes a repository on the branch main from what `exportHistory` gave. Every object has the hash that it had. */
export function importHistory(cwd, stream) {
  git(cwd, ['init', '--initial-branch', 'main']);
  git(cwd, ['config', 'user.name', 'lead']);
  git(cwd, ['fast-import', '--quiet'], stream);
  const updates = refsOf(cwd, TREES).map(
    ([, name]) => `create ${name.slice(TREES.length)} ${name}^{tree}\ndelete ${name}\n`,
  );
  git(cwd, ['update-ref', '--stdin'], updates.join(''));
  git(cwd, ['read-tree', 'HEAD']);
}
