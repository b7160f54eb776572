// Installs the package as a user would, from its tarball and from git, and uses it. It needs npm's registry.
// The git install is of the last commit. Under root, it does the user's part as "nobody".
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { root } from '../../scripts/source-hash.js';
import { commandsOf, example, read } from '../support/manual.js';

const MOST_BYTES = 110e6;
const NOBODY = 65534;
const DATABASE = ['@electric-sql', 'pg', 'libpg-query'];

function run([command, ...args], options) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd: root, encoding: 'utf8', ...options });
  assert.equal(status, 0, `${command} ${args.join(' ')}\n${error ?? ''}${stdout}${stderr}`);
  return stdout.trim();
}

const home = mkdtempSync(join(tmpdir(), 'install-'));
after(() => rmSync(home, { recursive: true }));
const tarball = join(home, run(['npm', 'pack', '--silent', '--pack-destination', home]).split('\n').at(-1));
run(['git', 'clone', '--quiet', '--bare', '--no-hardlinks', root, join(home, 'runthrough.git')]);

const isRoot = process.getuid?.() === 0;
if (isRoot) run(['chown', '-R', `${NOBODY}:${NOBODY}`, home]);
const owner = {
  ...(isRoot && { uid: NOBODY, gid: NOBODY }),
  env: {
    HOME: home,
    PATH: process.env.PATH,
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
    npm_config_registry: run(['npm', 'config', 'get', 'registry']),
  },
};

const tool = (name) => join(root, 'tests/install/node_modules/.bin', name);
test('publint finds nothing', () => run([tool('publint'), 'run', tarball, '--strict', '--level', 'warning']));
test('the types resolve', () => run([tool('attw'), tarball, '--profile', 'esm-only']));

/** The same user with npm 12, which refuses git URLs and skips install scripts, and needs a newer Node. */
const newest = process.env.NEWER_NODE && {
  ...owner,
  env: { ...owner.env, PATH: `${home}/newest/bin:${owner.env.PATH}` },
};
if (newest) {
  run(['mkdir', '-p', 'newest/bin'], { ...owner, cwd: home });
  // That user may be unable to reach the original.
  run(['cp', '-r', join(process.env.NEWER_NODE, '../../lib'), join(home, 'newest')]);
  run(['cp', process.env.NEWER_NODE, join(home, 'newest/bin')]);
  run(['cp', '-r', join(root, 'tests/install/node_modules/npm'), join(home, 'newest')]);
  run(['ln', '-s', '../npm/bin/npm-cli.js', join(home, 'newest/bin/npm')]);
}

for (const [name, user] of Object.entries({ 'this npm': owner, 'npm 12': newest })) {
  test(`the README's first commands work in a new clone, with ${name}`, {
    skip: !user && 'NEWER_NODE is not set',
  }, () => {
    const global = join(home, `global-${name.replace(' ', '-')}`);
    const here = { ...user, cwd: `${global}-clone`, env: { ...user.env, npm_config_prefix: global } };
    run(['git', 'clone', '--quiet', join(home, 'runthrough.git'), here.cwd], { ...here, cwd: home });
    // CI runs "npm test" itself.
    const commands = commandsOf(example('README.md', 'npm start')).filter((line) => !line.startsWith('npm test'));
    assert.match(commands.map((line) => run(['sh', '-c', line], here)).join(), /sign-off/);
    assert.match(run([join(global, 'bin/runthrough'), '--version'], here), /^\d+\.\d+\.\d+$/);
  });
}

test('the tarball installs globally with npm 12', { skip: !newest && 'NEWER_NODE is not set' }, () => {
  run(['npm', 'install', '--global', '--prefix', join(home, 'packed'), tarball], { ...newest, cwd: home });
  assert.match(run([join(home, 'packed/bin/runthrough'), 'demo'], { ...newest, cwd: home }), /sign-off/);
});

describeInstall('the tarball', tarball, owner);
describeInstall('a git URL', `git+file://${home}/runthrough.git`, newest ?? owner);

function describeInstall(name, source, user) {
  describe(`from ${name}, with npm ${run(['npm', '--version'], { ...user, cwd: home })}`, () => {
    const folder = (inside) => run(['mktemp', '-d', '-p', inside], { ...user, cwd: home });
    const cwd = folder(home);
    const modules = join(cwd, 'node_modules');
    before(() => {
      run(['sh', '-c', 'echo {} > package.json'], { ...user, cwd });
      const [allowGit] = /npm config set allow-git[^`]+/.exec(read('docs/guides/install.md'));
      if (source.startsWith('git+')) run(allowGit.split(' '), { ...user, cwd });
      run(['npm', 'install', '--save-dev', source], { ...user, cwd });
    });

    function initAndTest(workflow) {
      const here = { ...user, cwd: folder(cwd) };
      run([join(modules, '.bin/runthrough'), 'init', workflow], here);
      const { passed, failed } = JSON.parse(run([join(modules, '.bin/runthrough'), 'test', '--json'], here));
      assert.deepEqual([passed > 0, failed], [true, 0]);
    }
    const load = (entry) => run([process.execPath, '--input-type=module', '-e', `import '${entry}'`], { ...user, cwd });

    test('it is small enough', (t) => {
      const bytes = readdirSync(modules, { recursive: true })
        .map((path) => lstatSync(join(modules, path)))
        .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
      t.diagnostic(`${(bytes / 1e6).toFixed(1)} MB`);
      assert.ok(bytes <= MOST_BYTES, `${bytes} bytes`);
    });

    test('nl2sql works', () => {
      load('runthrough/sql');
      initAndTest('nl2sql');
    });

    test('all else works with no database installed', () => {
      for (const one of DATABASE) rmSync(join(modules, one), { recursive: true });
      for (const entry of ['runthrough', 'runthrough/cases', 'runthrough/tester']) load(entry);
      for (const workflow of ['blank', 'delivery', 'bugfix', 'acceptance']) initAndTest(workflow);
    });
  });
}
