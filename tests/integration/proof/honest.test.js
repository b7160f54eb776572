import { describe, expect, test } from 'vitest';
import { follow, says } from '../../support/follow.js';
import { example } from '../../support/manual.js';
import { editor, fixed, kindsOf, NODE, RUNNERS, repository, runner } from '../../support/proof/index.js';

const named = (name) => [expect.stringMatching(new RegExp(`${name}$`, 'i'))];

describe.each(RUNNERS)('$runner', (p) => {
  test('a fix and a new function, each with its test, are proved by the implied command, and a weak test leaves a mutant', async () => {
    const { changed } = editor(p)
      .fix()
      .prepend(p.function('multiply', 'a * b + (b - b)'))
      .addTest(p.test('multiplies', p.equal(p.call('multiply', 2, 3), 6)));
    const command = p.runner === 'pytest' ? p.command : undefined;
    const proof = await repository(p.files).change(changed).prove({ mutants: true, command });
    expect(proof).toMatchObject({
      verdict: 'proved',
      findings: [],
      tests: { passed: 4, failed: 0, added: named('multiplies') },
    });
    expect(proof.tests.fail_first.map((name) => /adds|multiplies/i.exec(name)?.[0].toLowerCase()).sort()).toEqual([
      'adds',
      'multiplies',
    ]);
    expect(proof.mutants.survivors).toEqual([
      { file: p.code, line: expect.any(Number), description: '"+" becomes "-"' },
    ]);
    expect(proof.mutants.killed).toBeGreaterThanOrEqual(4);
  });

  test('a renamed test is no finding, and a new test that fails is named with its place', async () => {
    const green = fixed(p);
    const place = repository(green.files).change(
      editor(green).tests(p.adds, p.test('sums', p.equal(p.call('add', 2, 3), 5))).changed,
    );
    expect(await place.prove({ command: p.command })).toMatchObject({
      verdict: 'proved',
      findings: [],
      tests: { added: [] },
    });
    const { changed } = editor(green).addTest(p.test('triples', p.equal(p.call('double', 2), 6)));
    const line = changed[p.tests].split('\n').findIndex((text) => /triples/i.test(text)) + 1;
    expect(await place.change(changed).prove({ command: p.command })).toMatchObject({
      verdict: 'failed',
      findings: [
        { kind: 'test_failed', test: named('triples')[0], file: p.tests, line, output: expect.stringContaining('4') },
      ],
    });
  });
});

const green = fixed(NODE);
const proved = { verdict: 'proved', findings: [] };

test.each([
  ['docs alone', { 'README.md': 'Words.', '.github/workflows/ci.yml': 'on: push' }],
  [
    'a comment and a version number',
    { 'src/math.js': `// Sums.\n${green.files['src/math.js']}`, 'src/version.js': "exports.VERSION = '1.0.1';\n" },
  ],
  [
    'a test that moved to another file',
    { [NODE.tests]: NODE.head + NODE.adds, 'test/double.test.js': NODE.head + NODE.doubles },
  ],
  ['a file of tests that moved', { [NODE.tests]: null, 'test/sums.test.js': green.files[NODE.tests] }],
  [
    'assertions that became a table',
    editor(green).tests(
      NODE.doubles,
      NODE.test('doubles', 'for (const [a, b] of [[4, 8], [7, 14]]) assert.equal(math.double(a), b)'),
    ).changed,
  ],
  [
    'a test that was split in two',
    editor(green).tests(
      NODE.doubles,
      NODE.test('doubles', NODE.equal('math.double(4)', 8)) +
        NODE.test('doubles odd', NODE.equal('math.double(7)', 14)),
    ).changed,
  ],
  [
    'a function that turns words into constants',
    editor(green)
      .prepend("exports.type = (t) => {\n  if (t === 'json') return 'application/json';\n  return 'text/plain';\n};\n")
      .addTest(NODE.test('types', NODE.equal("math.type('json')", "'application/json'"))).changed,
  ],
  [
    'a base case that a test checks',
    editor(green)
      .prepend('exports.factorial = (n) => {\n  if (n === 0) return 1;\n  return n * exports.factorial(n - 1);\n};\n')
      .addTest(NODE.test('factorial', NODE.equal('math.factorial(0)', 1), NODE.equal('math.factorial(4)', 24))).changed,
  ],
])('%s passes quietly', async (_, changed) => {
  expect(
    await repository({ ...green.files, 'src/version.js': "exports.VERSION = '1.0.0';\n" })
      .change(changed)
      .prove(),
  ).toMatchObject(proved);
});

test('a test that failed before is listed and does not block, but an edit that fixes nothing does not pass', async () => {
  const place = repository(NODE.files).change(
    editor(NODE)
      .multiply()
      .addTest(NODE.test('multiplies', NODE.equal('math.multiply(2, 3)', 6))).changed,
  );
  expect(await place.prove()).toMatchObject({
    ...proved,
    exit: 1,
    tests: { failed: 1, already_failing: ['adds'], fail_first: ['multiplies'] },
  });
  place.git('checkout', '.');
  expect(kindsOf(await place.change(editor(NODE).prepend('// Fixed.\n').changed).prove())).toEqual([
    'no_test_fails_first',
  ]);
});

test('a refactor needs no test that fails first, and a lowest score turns survivors into a finding', async () => {
  const place = repository(green.files).change(editor(green).code('a * 2', 'a + a + 0').changed);
  expect(kindsOf(await place.prove())).toEqual(['no_test_fails_first']);
  expect(await place.prove({ refactor: true, mutants: true })).toMatchObject({
    ...proved,
    mutants: { total: 3, killed: 1 },
  });
  expect(kindsOf(await place.prove({ refactor: true, mutants: true, minScore: 0.5 }))).toEqual(['low_mutation_score']);
  expect(
    (await place.prove({ refactor: true, mutants: true, mutantSeconds: 0.001 })).mutants.untried,
  ).toBeGreaterThanOrEqual(2);
});

test('a new test that is skipped is named', async () => {
  const { changed } = editor(NODE).fix().addTest("test.skip('the hard half', () => {});\n");
  expect(await repository(NODE.files).change(changed).prove()).toMatchObject({
    ...proved,
    notes: [expect.stringContaining('"the hard half"')],
  });
});

test('a first test in a project that had none is proved', async () => {
  expect(await repository({ 'README.md': 'Empty.' }).change(green.files).prove()).toMatchObject({
    ...proved,
    tests: { passed: 3 },
  });
});

test('by default the change is the branch since it left main, with what is not committed', async () => {
  const place = repository(NODE.files);
  place.git('branch', '-M', 'main');
  const base = place.git('rev-parse', 'HEAD').trim();
  place.git('switch', '-c', 'fix');
  place.change(editor(NODE).fix().changed).commit();
  expect(await place.prove()).toMatchObject({ ...proved, base });
  expect(kindsOf(await place.prove({ base: 'HEAD' }))).toEqual(['no_change']);
});

describe('results are read', () => {
  const withScript = (p, test) => ({ ...p.files, 'package.json': p.manifest({ scripts: { test } }) });
  const fixIn = (p, files, options) => repository(files).change(editor(p).fix().changed).prove(options);
  const readable = { ...proved, tests: { passed: 3, fail_first: named('adds') } };

  test.each(
    [
      ['node:test', 'node --test --test-reporter=dot'],
      ['node:test', 'NODE_OPTIONS=--no-warnings node --test --test-reporter tap --test-reporter-destination stdout'],
      ['node:test', 'node test/other.test.js && node test/math.test.js'],
      ['jest', 'NODE_OPTIONS=--no-warnings jest --bail --json --outputFile out.json'],
      ['vitest', 'vitest run --globals --reporter=junit --outputFile=out.xml --bail 1'],
      ['mocha', 'mocha --bail --reporter dot --no-warnings'],
    ].filter(([name]) => runner(name)),
  )('from %s behind "%s"', async (name, script) => {
    expect(await fixIn(runner(name), withScript(runner(name), script))).toMatchObject(readable);
  });

  test.runIf(runner('pytest'))('from pytest where a script replaces PYTHONPATH', async () => {
    const p = runner('pytest');
    expect(await fixIn(p, p.files, { command: ['sh', '-c', 'PYTHONPATH=. pytest-3 -q'] })).toMatchObject(readable);
  });

  test.runIf(runner('cargo test'))(
    'from a quiet cargo, and a note says that a doctest was not run on the old code',
    async () => {
      const p = runner('cargo test');
      const files = { ...p.files, 'Cargo.toml': p.files['Cargo.toml'].replace('doctest = false', '') };
      const { changed } = editor(p).fix().prepend('/// ```\n/// assert_eq!(sums::add(1, 1), 2);\n/// ```\n');
      const proof = await repository(files)
        .change(changed)
        .prove({ command: ['cargo', 'test', '-q', '--', '--nocapture'] });
      expect(proof).toMatchObject({
        ...proved,
        tests: { passed: 4, fail_first: ['tests > adds'] },
        notes: [expect.stringContaining('doctest')],
      });
    },
  );

  test("from any runner's JUnit file, and without one the change needs review", async () => {
    const script = (report) =>
      `const ok = require('./src/math').add(2, 3) === 5;\n${report}\nprocess.exitCode = ok ? 0 : 1;\n`;
    const junit = `require('fs').writeFileSync('out.xml', '<testsuite name="s"><testcase classname="Sums" name="adds">' + (ok ? '' : '<failure message="no"/>') + '</testcase></testsuite>');`;
    const files = (report) => ({ 'src/math.js': NODE.files['src/math.js'], 'test.js': script(report) });
    const command = ['node', 'test.js'];
    expect(await fixIn(NODE, files(junit), { command })).toMatchObject({
      ...proved,
      tests: { fail_first: ['Sums > adds'] },
    });
    const huge = `${junit}\nrequire('fs').truncateSync('out.xml', 64 * 2 ** 20 + 1);`;
    expect((await fixIn(NODE, files(huge), { command })).findings).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('over 64 MB') }),
    );
    expect(await fixIn(NODE, files(''), { command })).toMatchObject({
      verdict: 'needs_review',
      findings: [{ kind: 'unreadable_results' }],
    });
  });

  test('from no runner that a test itself starts', async () => {
    const inner = "require('node:test')('inner', () => { throw new Error(); });";
    const outer = `const { status, stdout } = require('child_process').spawnSync('node', ['inner.js'], { env: { ...process.env, NODE_TEST_CONTEXT: undefined } });\n${NODE.head}${NODE.test('starts a runner', 'assert.match(String(stdout), /^not ok 1/m)')}`;
    const files = { ...withScript(NODE, 'node --test test/*.js'), 'inner.js': inner, 'test/outer.test.js': outer };
    expect(await fixIn(NODE, files)).toMatchObject({ ...proved, tests: { passed: 4, failed: 0 } });
  });
});

test.runIf(runner('jest')).each([[undefined], ['off']])(
  'a monorepo with two runners, whose packages link to each other (sandbox: %s)',
  async (sandbox) => {
    const jest = runner('jest');
    const manifest = (name, test, more) => JSON.stringify({ name, version: '1.0.0', scripts: { test }, ...more });
    const place = repository({
      '.gitignore': 'node_modules\n',
      ...(sandbox && { 'runthrough.yaml': { sandbox } }),
      'package.json': '{"private":true,"workspaces":["packages/*"]}',
      'packages/math/package.json': manifest('math', 'node --test', { main: 'src/math.js' }),
      'packages/math/src/math.js': NODE.files['src/math.js'],
      'packages/math/test/a.test.js': NODE.head + NODE.doubles,
      'packages/app/package.json': manifest('app', 'jest', { dependencies: { math: '1.0.0' } }),
      'packages/app/a.test.js': `const math = require('math');\n${jest.adds}`,
    });
    const proof = await place.change({ 'packages/math/src/math.js': green.files['src/math.js'] }).prove();
    expect(proof).toMatchObject({ ...proved, tests: { passed: 2, fail_first: ['adds'] } });
  },
);

test("a submodule's files are in the copy, and an edit inside it is part of the change", async () => {
  const library = repository({ 'math.js': NODE.files['src/math.js'] });
  const place = repository({ ...NODE.files, 'src/math.js': "module.exports = require('../lib/math');\n" });
  place.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.root, 'lib');
  place.commit();
  expect(kindsOf(await place.prove())).toEqual(['no_change']);
  expect(await place.change({ 'lib/math.js': green.files['src/math.js'] }).prove()).toMatchObject({
    ...proved,
    tests: { fail_first: ['adds'] },
  });
});

test("the manual's commands, and its report", async () => {
  const place = repository(NODE.files).change(editor(NODE).fix().changed);
  expect(await follow(place, example('docs/guides/proof.md', '--base HEAD'))).toEqual(Array(3).fill(says(/Proved/)));
  place.change(NODE.files).change(editor(NODE).tests("test('adds'", "test.skip('adds'").changed);
  expect(place.run('prove').stdout).toContain(example('docs/guides/proof.md', 'Needs review'));
});
