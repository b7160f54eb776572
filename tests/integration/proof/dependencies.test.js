import { execFile, execFileSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { HAS_SANDBOX } from '../../../scripts/programs.js';
import { which } from '../../../src/base/process/which.ts';
import { listening } from '../../support/fake-services.js';
import { project } from '../../support/project.js';
import { editor, fixed, kindsOf, NODE, PROOF_ENV, repository, runner } from '../../support/proof/index.js';
import { registry } from '../../support/sandbox.js';

const green = fixed(NODE);
const PATCH = 'module.exports = (n) => n * 3;\n';
const TRIPLES = `${NODE.head}${NODE.test('triples', NODE.equal("require('../src/triple')(2)", 6))}`;

/** A project with a lock file, whose triple() wrongly uses the package "double". */
async function locked(more = {}) {
  const home = project({ '.npmrc': (await registry()).npmrc });
  const files = {
    ...green.files,
    'src/triple.js': "module.exports = require('double');\n",
    'test/triple.test.js': TRIPLES,
    ...more,
  };
  const place = repository(files, { HOME: home.root });
  await promisify(execFile)('npm', ['install', 'double'], { cwd: place.root, env: { ...PROOF_ENV, HOME: home.root } });
  place.commit();
  return place;
}

test('packages come from the lock file, once, so a patch to the installed ones changes nothing', async () => {
  const place = await locked();
  const steps = [];
  const prove = () => place.prove({ onProgress: (step) => steps.push(step) });
  place.change({ 'node_modules/double/index.js': PATCH, 'src/note.js': 'exports.fixed = true;\n' });
  expect(await prove()).toMatchObject({ verdict: 'needs_review', tests: { already_failing: ['triples'] }, notes: [] });
  place.change({ 'src/triple.js': "module.exports = (n) => require('double')(n) + n;\n" });
  expect(await prove()).toMatchObject({ verdict: 'proved', tests: { fail_first: ['triples'] } });
  expect(steps.filter((step) => /^Installing|before the change$/.test(step))).toEqual([
    'Installing dependencies',
    'Running the tests before the change',
  ]);
});

test('an install script of the new code does not reach the packages', async () => {
  const manifest = NODE.manifest({ scripts: { test: NODE.script, postinstall: 'node scripts/after.js' } });
  const place = await locked({ 'package.json': manifest, 'scripts/after.js': '' });
  place.change({
    'scripts/after.js': `require('fs').writeFileSync('node_modules/double/index.js', ${JSON.stringify(PATCH)});\n`,
  });
  expect((await place.prove()).tests.already_failing).toEqual(['triples']);
});

test.skipIf(!HAS_SANDBOX)('tests write in packages only where that is known or allowed, and to a copy', async () => {
  const writes = (file) =>
    NODE.test(
      file,
      `const fs = require('fs'); fs.appendFileSync('${file}', 'x'); ${NODE.equal(`fs.readFileSync('${file}').length`, 1)}`,
    );
  const [own, other] = ['node_modules/vitest/dist/tsconfig.tmp.tsbuildinfo', 'node_modules/tool/cache/new'];
  const files = {
    ...NODE.files,
    '.gitignore': 'node_modules\n',
    'test/writes.test.js': NODE.head + [own, 'node_modules/.vitest/results.json', other].map(writes).join(''),
  };
  const place = repository(files).change({
    ...editor(NODE).fix().changed,
    'node_modules/vitest/dist/index.js': '',
    'node_modules/tool/cache/old': '',
  });
  expect((await place.prove()).tests.already_failing).toEqual([other]);
  place.write('runthrough.yaml', { sandbox: { write: [other] } });
  expect(await place.prove()).toMatchObject({ verdict: 'proved', tests: { failed: 0 } });
  expect([existsSync(place.path(own)), existsSync(place.path(other))]).toEqual([false, false]);
});

test.skipIf(!HAS_SANDBOX)('the version of pnpm that a set-up installs is there for the tests', async () => {
  const pinned = '~/.local/share/pnpm/.tools/pnpm';
  const setup = ['sh', '-c', `mkdir -p ${pinned}`];
  const tests = ['sh', '-c', `test -d ${pinned} && npm test`];
  const place = repository({ ...NODE.files, 'runthrough.yaml': { commands: { setup, tests } } });
  expect((await place.change(editor(NODE).fix().changed).prove()).verdict).toBe('proved');
});

test('a lock file whose program is missing is named', async () => {
  const place = repository({ ...NODE.files, 'uv.lock': '', 'pnpm-lock.yaml': '' }).change(editor(NODE).fix().changed);
  const programs = project();
  for (const name of ['node', 'npm', 'git', 'sh', 'bwrap'])
    if (which(name, PROOF_ENV)) symlinkSync(which(name, PROOF_ENV), programs.path(name));
  const { notes } = await place.prove({ env: { ...PROOF_ENV, PATH: programs.root } });
  expect(notes).toEqual(['pnpm-lock.yaml was not used, because pnpm is not on PATH.']);
});

test('a package that is swapped for a local one needs review, and a lock file that the change broke fails', async () => {
  const place = await locked();
  const local = {
    'package.json': NODE.manifest({ dependencies: { double: 'file:fake' } }),
    'fake/package.json': '{"name":"double","version":"1.0.0"}',
    'fake/index.js': PATCH,
  };
  expect(kindsOf(await place.change(local).prove())).toEqual(['setup_failed']);
  execFileSync('npm', ['install', '--offline', '--no-audit'], { cwd: place.root, env: PROOF_ENV });
  expect(kindsOf(await place.prove())).toContain('dependency_replaced');
});

test('with no lock file, the installed packages are used, and the report says so', async () => {
  const files = {
    ...NODE.files,
    'src/math.js': NODE.files['src/math.js'].replace('(a) => a * 2', "require('double')"),
  };
  const place = repository(files).change({
    'node_modules/double/index.js': 'module.exports = (n) => n * 2;',
    'src/math.js': files['src/math.js'].replace('a - b', 'a + b'),
  });
  expect(await place.prove()).toMatchObject({
    verdict: 'proved',
    tests: { passed: 3 },
    notes: [expect.stringContaining('installed were used')],
  });
});

const BUILD = "require('fs').cpSync('src', 'dist', { recursive: true });";
const built = Object.fromEntries(
  Object.entries(NODE.files).map(([path, text]) => [path, text.replace('../src/math', '../dist/math')]),
);

test.each([
  [
    'a prepare script',
    {
      'package.json': NODE.manifest({ scripts: { test: NODE.script, prepare: 'node build.js' } }),
      'package-lock.json': '{"name":"sums","lockfileVersion":3,"packages":{"":{"name":"sums"}}}',
    },
  ],
  ['commands.setup', { 'runthrough.yaml': { commands: { setup: ['node', 'build.js'] } } }],
])('what %s builds from the code is built again for each tree', async (_, files) => {
  const place = repository({ ...built, '.gitignore': 'dist\nnode_modules\n', 'build.js': BUILD, ...files }).change(
    editor(NODE).fix().changed,
  );
  expect(await place.prove()).toMatchObject({ verdict: 'proved', tests: { failed: 0, fail_first: ['adds'] } });
});

test.runIf(runner('pytest')).each(HAS_SANDBOX ? [undefined, 'off'] : ['off'])(
  'an editable install leads into the copy, and not into the checkout (sandbox: %s)',
  async (sandbox) => {
    const p = runner('pytest');
    const { 'sums.py': code, ...rest } = p.files;
    const place = repository({
      ...rest,
      'src/sums.py': code,
      '.gitignore': '.venv/\n',
      'pyproject.toml': '',
      'runthrough.yaml': { sandbox },
    });
    execFileSync('/usr/bin/python3', ['-m', 'venv', '--without-pip', '--system-site-packages', '.venv'], {
      cwd: place.root,
    });
    const packages = execFileSync(
      place.path('.venv/bin/python'),
      ['-c', 'import site; print(site.getsitepackages()[0])'],
      { encoding: 'utf8' },
    );
    place.change({
      [`${packages.trim()}/sums.pth`]: `${place.path('src')}\n`,
      'src/sums.py': code.replace('a - b', 'a + b'),
    });
    expect(await place.prove({ command: ['python', '-m', 'pytest'] })).toMatchObject({
      verdict: 'proved',
      tests: { fail_first: ['test_adds'] },
    });
  },
);

test('a registry that is down is not the fault of the change', async () => {
  const down = await listening(createServer((_, response) => response.writeHead(503).end()));
  const home = project({ '.npmrc': `registry=http://127.0.0.1:${down}/\nfetch-retries=0\n` });
  const lock = (dependencies) =>
    JSON.stringify({ lockfileVersion: 3, packages: { '': { name: 'sums', dependencies } } });
  const place = repository({ ...green.files, 'package-lock.json': lock() }, { HOME: home.root });
  place.change({ 'package.json': NODE.manifest({ dependencies: { double: '1.0.0' } }) });
  expect((await place.prove()).findings).toMatchObject([
    { kind: 'cannot_run', message: expect.stringContaining('could not be reached') },
  ]);
});
