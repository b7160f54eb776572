import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CAPABILITY } from './tester.js';

const ID = CAPABILITY.toLowerCase();
const IDENTITY = ['-c', 'user.name=Test Owner', '-c', 'user.email=owner@localhost'];

/** Makes the two bare repositories of a capability under `folder/git/acme/`, and gives their paths. */
export function makeRepositories(folder, more = {}) {
  function repository(side, history) {
    const [work, bare] = [join(folder, 'work', side), join(folder, 'git/acme', `${CAPABILITY}-${side}.git`)];
    const git = (...args) => execFileSync('git', [...IDENTITY, ...args], { cwd: work, stdio: 'pipe' });
    const commit = (files, ...tags) => {
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(work, path)), { recursive: true });
        writeFileSync(join(work, path), text);
      }
      for (const args of [['add', '-A'], ['commit', '-m', 'Change'], ...tags.map((tag) => ['tag', `${ID}-${tag}`])])
        git(...args);
    };
    mkdirSync(work, { recursive: true });
    git('init', '--initial-branch=trunk');
    history(commit, git);
    git('clone', '--bare', '.', bare);
    return bare;
  }
  return {
    testing: repository('testing', (commit) => {
      const files = {
        'runner/Dockerfile': 'FROM scratch\nCOPY . /tests/\n',
        'CLAUDE.md': 'Name fixtures in full.\n',
        'web/tests/test_page.py': '',
        ...more,
      };
      commit(
        { ...files, 'backend/tests/test_old.py': 'def test_old(): pass\n' },
        'backend-tests/v0.1.0',
        'web-ui-tests/v2.0.0',
      );
      commit({ 'README.md': 'Tests.\n' }, 'backend-tests/v0.2.0');
      commit({ 'README.md': 'The tests.\n' }, 'backend-tests/v0.3.0-rc1');
    }),
    implementation: repository('implementation', (commit, git) => {
      commit({ 'backend/app.py': '# As it stood before the task.\n' }, 'backend/v1.4.0');
      git('checkout', '-b', 'impl/TASK-042');
      commit({ 'backend/app.py': '# MEDLAR-3, the build.\n' });
      git('checkout', 'trunk');
    }),
  };
}
