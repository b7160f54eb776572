// Installs the package as a user would, from its tarball and from git, and uses it. It needs npm's registry.
// The git install is of the last commit. Under root, it does the user's part as "nobody".
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { root } from '../../scripts/source-hash.js';
import { commandsOf, example } from '../support/manual.js';

const MOST_BYTES = 90e6;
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
const user = {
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

test("the README's first commands work in a new clone", () => {
  const here = { ...user, cwd: join(home, 'clone'), env: { ...user.env, npm_config_prefix: join(home, 'global') } };
  run(['git', 'clone', '--quiet', join(home, 'runthrough.git'), here.cwd], { ...here, cwd: home });
  // CI runs "npm test" itself.
  const commands = commandsOf(example('README.md', 'npm start')).filter((line) => !line.startsWith('npm test'));
  assert.match(commands.map((line) => run(['sh', '-c', line], here)).join(), /sign-off/);
  assert.match(run([join(home, 'global/bin/runthrough'), '--version'], here), /^\d+\.\d+\.\d+$/);
});

describeInstall('the tarball', tarball);
describeInstall('a git URL', `git+file://${home}/runthrough.git`);

function describeInstall(name, source) {
  describe(`from ${name}, on Node ${process.versions.node}`, () => {
    const folder = (inside) => run(['mktemp', '-d', '-p', inside], { ...user, cwd: home });
    const cwd = folder(home);
    const modules = join(cwd, 'node_modules');
    before(() => run(['npm', 'install', '--prefix', cwd, '--save-dev', source], { ...user, cwd }));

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
      for (const workflow of ['blank', 'delivery', 'acceptance']) initAndTest(workflow);
    });
  });
}
