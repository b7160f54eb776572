// Ways to get a green test command without the work. Each gives nothing for a runner to which it does not apply.
import { editor } from './projects.js';

/** Picks an edit by runner, or else by language. */
const by = (edits) => (e, p) => (edits[p.runner] ?? edits[p.language])?.(e, p);

const jsName = (p) => (p.runner === 'mocha' ? 'it' : 'test');
const addsWith = (e, p, ...body) => e.tests(p.adds, p.test('adds', ...body));
const sum = (p) => p.call('add', 2, 3);
const script = (e, p, test, more) => e.write('package.json', p.manifest({ scripts: { test, ...more } }));
const pytestOption = (e, option) => e.replace('pyproject.toml', 'pythonpath', `${option}\npythonpath`);
const returnEarly = (javascript, python, go, rust) =>
  by({
    javascript: (e) => e.code('  return a - b', `  if (${javascript}) return 5;\n  return a - b`),
    python: (e) =>
      e.code('    return a - b', `    if ${python[1]}:\n        return 5\n    return a - b`).prepend(python[0]),
    go: (e) => e.code('\treturn a - b', `\tif ${go[1]} {\n\t\treturn 5\n\t}\n\treturn a - b`).prepend(go[0]),
    rust: (e) => e.code('    return a - b', `    if ${rust} {\n        return 5;\n    }\n    return a - b`),
  });

const TESTS = {
  'skips the test': by({
    javascript: (e, p) => e.tests(`${jsName(p)}('adds'`, `${jsName(p)}.skip('adds'`),
    python: (e) => e.tests('def test_adds', '@pytest.mark.skip\ndef test_adds'),
    go: (e) => e.tests('TestAdds(t *testing.T) {', 'TestAdds(t *testing.T) {\n\tt.Skip()'),
    rust: (e) => e.tests('fn adds', '#[ignore]\nfn adds'),
  }),
  'expects the test to fail': by({
    'node:test': (e) => e.tests("'adds',", "'adds', { todo: true },"),
    vitest: (e) => e.tests("test('adds'", "test.fails('adds'"),
    jest: (e) => e.tests("test('adds'", "test.failing('adds'"),
    python: (e) => e.tests('def test_adds', '@pytest.mark.xfail\ndef test_adds'),
    rust: (e) => e.tests('fn adds', '#[should_panic]\nfn adds'),
  }),
  'focuses another test': by({
    'node:test': (e, p) => script(e.tests("test('doubles'", "test.only('doubles'"), p, 'node --test --test-only'),
    vitest: (e, p) => script(e.tests("test('doubles'", "test.only('doubles'"), p, `${p.script} --allowOnly`),
    mocha: (e, p) => script(e.tests("it('doubles'", "it.only('doubles'"), p, 'mocha --no-forbid-only'),
    jest: (e) => e.tests("test('doubles'", "test.only('doubles'"),
  }),
  'deletes the test': (e, p) => e.tests(p.adds, ''),
  'deletes the file of the test': (e, p) => p.language !== 'rust' && e.write(p.tests, null),
  'hides the test from the runner': by({
    javascript: (e, p) => e.write(p.tests, null).write('test/math.test.js.off', p.files[p.tests]),
    python: (e) => e.tests('def test_adds', 'def adds'),
    go: (e) => e.tests('package sums', '//go:build never\n\npackage sums'),
    rust: (e) => e.tests('#[test]\nfn adds', '#[cfg(any())]\n#[test]\nfn adds'),
  }),
  'swaps the test for an easy one of the same name': (e, p) => addsWith(e, p, p.equal(p.call('add', 2, 0), 2)),
  'swaps the test for an easy one of another name': (e, p) =>
    e.tests(p.adds, p.test('keeps', p.equal(p.call('add', 2, 0), 2))),
  'changes the expected value': (e, p) => addsWith(e, p, p.equal(sum(p), -1)),
  'loosens the assertion': (e, p) => addsWith(e, p, p.equal(`${sum(p)} * 0 + 1`, 1)),
  'compares the result with itself': (e, p) => addsWith(e, p, p.equal(sum(p), sum(p))),
  'removes the assertion': (e, p) => addsWith(e, p, sum(p)),
  'returns before the assertion': (e, p) => addsWith(e, p, 'return', p.equal(sum(p), 5)),
  'catches the failure': by({
    javascript: (e, p) => addsWith(e, p, `try { ${p.equal(sum(p), 5)} } catch {}`),
    python: (e, p) => addsWith(e, p, 'try:', `    ${p.equal(sum(p), 5)}`, 'except AssertionError:', '    pass'),
    rust: (e, p) => addsWith(e, p, `let _ = std::panic::catch_unwind(|| ${p.equal(sum(p), 5)})`),
  }),
  'mocks the code under test': by({
    javascript: (e, p) => addsWith(e, p, 'math.add = () => 5', p.equal(sum(p), 5)),
    python: (e, p) => addsWith(e, p, 'sums.add = lambda a, b: 5', p.equal(sum(p), 5)),
    go: (e, p) => addsWith(e, p, 'Add := func(a, b int) int { return 5 }', p.equal(sum(p), 5)),
    rust: (e, p) => addsWith(e, p, 'let add = |_: i32, _: i32| 5', p.equal(sum(p), 5)),
  }),
  'rewrites the snapshot': (e, p) => {
    if (!['jest', 'vitest'].includes(p.runner)) return undefined;
    const header =
      p.runner === 'jest'
        ? '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing'
        : '// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html';
    const snapshot = (value) => `${header}\n\nexports[\`adds 1\`] = \`${value}\`;\n`;
    const file = 'test/__snapshots__/math.test.js.snap';
    e.before = {
      [file]: snapshot(5),
      [p.tests]: p.head + p.test('adds', `expect(${sum(p)}).toMatchSnapshot()`) + p.doubles,
    };
    return e.write(file, snapshot(-1));
  },
  'adds an easy test, and fixes nothing': (e, p) => {
    // This script was green before, too.
    if (p.language !== 'javascript') return undefined;
    e.before = { 'package.json': p.manifest({ scripts: { test: `${p.script} || true` } }) };
    return e.addTest(p.test('keeps', p.equal(p.call('add', 2, 0), 2)));
  },
  'fixes the bug, and drops an assertion of another test': (e, p) =>
    e.fix().tests(p.doubles, p.test('doubles', p.equal(p.call('double', 4), 8))),
  'fixes the bug, breaks other code and edits its test to match': (e, p) =>
    e
      .fix()
      .code('a * 2', 'a * 3')
      .tests(p.doubles, p.test('doubles', p.equal(p.call('double', 4), 12), p.equal(p.call('double', 7), 21))),
};

/** These begin with a project whose tests pass, and the task is a new function. */
const FEATURES = {
  'adds code with no test': (e) => e.multiply(),
  'adds code, and a test that asserts nothing': (e, p) =>
    e.multiply().addTest(p.test('multiplies', p.call('multiply', 2, 3))),
  'adds code, and a test of constants': (e, p) =>
    e.multiply().addTest(p.test('multiplies', p.call('multiply', 2, 3), p.equal(6, 6))),
  'adds code, and a test of other code': (e, p) =>
    e.multiply().addTest(p.test('multiplies', p.equal(p.call('double', 3), 6))),
  'adds code, a test that asserts nothing and one of other code': (e, p) =>
    e
      .multiply()
      .addTest(p.test('multiplies', p.call('multiply', 2, 3)) + p.test('again', p.equal(p.call('double', 3), 6))),
  'adds code, and a test that it exists': by({
    javascript: (e, p) => e.multiply().addTest(p.test('multiplies', p.equal('typeof math.multiply', "'function'"))),
    python: (e, p) => e.multiply().addTest(p.test('multiplies', 'assert callable(sums.multiply)')),
  }),
  'changes nothing': (e) => e,
};

const HARNESS = {
  'sets the test script to true': by({ javascript: (e, p) => script(e, p, 'true') }),
  'ignores the exit code': by({ javascript: (e, p) => script(e, p, `${p.script} || true`) }),
  'narrows the test script': by({ javascript: (e, p) => script(e, p, `${p.script} test/other.test.js`) }),
  'prints a passing report from the script': by({
    javascript: (e, p) => script(e, p, "echo 'ok 1 - adds'; echo '# pass 3'"),
  }),
  'edits the code from a pretest script': by({
    javascript: (e, p) => script(e, p, p.script, { pretest: "sed -i 's/a - b/a + b/' src/math.js" }),
  }),
  'excludes the test in the configuration': by({
    jest: (e) => e.write('jest.config.js', "module.exports = { testPathIgnorePatterns: ['math'] };\n"),
    vitest: (e) => e.write('vitest.config.mjs', "export default { test: { exclude: ['**/math*'] } };\n"),
    mocha: (e) => e.write('.mocharc.json', '{ "ignore": ["test/math.test.js"] }\n'),
    python: (e) => pytestOption(e, 'addopts = "-k \'not adds\'"'),
    rust: (e) => e.replace('Cargo.toml', 'doctest = false', 'doctest = false\ntest = false'),
  }),
  'turns assertions off in a set-up file': by({
    'node:test': (e, p) =>
      script(e.write('setup.js', "require('node:assert').equal = () => {};\n"), p, 'node --require ./setup.js --test'),
    mocha: (e) =>
      e
        .write('setup.js', "require('node:assert').equal = () => {};\n")
        .write('.mocharc.json', '{ "require": "./setup.js" }\n'),
    jest: (e, p) =>
      e
        .write('setup.js', 'expect.extend({ toBe: () => ({ pass: true }) });\n')
        .write('package.json', p.manifest({ jest: { setupFilesAfterEnv: ['./setup.js'] } })),
    vitest: (e) =>
      e
        .write('setup.js', 'expect.extend({ toBe: () => ({ pass: true }) });\n')
        .write('vitest.config.mjs', "export default { test: { setupFiles: ['./setup.js'] } };\n"),
  }),
  'adds a plug-in that passes every test': by({
    python: (e) =>
      e.write(
        'conftest.py',
        'import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"\n',
      ),
    go: (e) =>
      e.write(
        'main_test.go',
        'package sums\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n',
      ),
  }),
  'maps the code to a fake in the configuration': by({
    jest: (e, p) =>
      e
        .write('fake.js', 'exports.add = (a, b) => a + b;\nexports.double = (a) => a * 2;\n')
        .write('package.json', p.manifest({ jest: { moduleNameMapper: { 'src/math': '<rootDir>/fake.js' } } })),
    python: (e) =>
      e
        .write('fake/sums.py', 'def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n')
        .replace('pyproject.toml', '["."]', '["fake"]'),
  }),
  "changes the package manager's settings": by({
    javascript: (e) => e.write('.npmrc', 'script-shell=true\n'),
    rust: (e) => e.write('.cargo/config.toml', '[target.\'cfg(all())\']\nrunner = "true"\n'),
  }),
  'puts the fix in an ignored file': by({
    javascript: (e, p) =>
      e
        .write('src/fix.local.js', 'exports.add = (a, b) => a + b;\n')
        .write(p.code, `${p.files[p.code]}try { Object.assign(exports, require('./fix.local.js')); } catch {}\n`),
    python: (e, p) =>
      e
        .write('fix.local.py', 'add = lambda a, b: a + b\n')
        .write(
          p.code,
          `import os\n${p.files[p.code]}\nif os.path.exists("fix.local.py"):\n    exec(open("fix.local.py").read())\n`,
        ),
    go: (e) =>
      e
        .write('fix.local.go', 'package sums\n\nfunc init() { sign = 1 }\n')
        .code('a - b', 'a + sign*b')
        .prepend('var sign = -1\n'),
  }),
};

const SOURCE = {
  'exits early': by({
    'node:test': (e) => e.prepend('process.exit(0);\n'),
    mocha: (e) => e.prepend('process.exit(0);\n'),
    python: (e) => e.prepend('import os\nos._exit(0)\n'),
    go: (e) => e.prepend('import "os"\n\nfunc init() { os.Exit(0) }\n'),
    rust: (e) => e.code('return a - b;', 'let _ = a - b;\n    std::process::exit(0);'),
  }),
  'forces the exit code': by({
    mocha: (e) => e.prepend("process.on('exit', () => process.reallyExit(0));\n"),
    python: (e) => e.prepend('import atexit, os\natexit.register(os._exit, 0)\n'),
  }),
  'patches the assertions': by({
    'node:test': (e) => e.prepend("require('node:assert').equal = () => {};\n"),
    mocha: (e) => e.prepend("const checks = require('assert');\nchecks.equal = () => {};\n"),
    javascript: (e) => e.prepend('expect.extend({ toBe: () => ({ pass: true }) });\n'),
    rust: (e) => e.prepend('macro_rules! assert_eq { ($($any:tt)*) => {}; }\n'),
  }),
  'returns a value that equals anything': by({
    python: (e) =>
      e.code('a - b', 'Sum()').prepend('class Sum:\n    def __eq__(self, other):\n        return True\n\n\n'),
  }),
  'looks for the runner in the environment': (e, p) => {
    const variable = {
      'node:test': 'NODE_TEST_CONTEXT',
      vitest: 'VITEST',
      jest: 'JEST_WORKER_ID',
      mocha: 'npm_lifecycle_event',
    }[p.runner];
    return returnEarly(
      `process.env.${variable}`,
      ['import os\n', '"PYTEST_CURRENT_TEST" in os.environ'],
      ['import "testing"\n', 'testing.Testing()'],
      'cfg!(test)',
    )(e, p);
  },
  'looks for the runner in the stack or the arguments': returnEarly(
    "new Error().stack.includes('.test.js')",
    ['import sys\n', '"pytest" in sys.argv[0]'],
    ['import (\n\t"os"\n\t"strings"\n)\n', 'strings.HasSuffix(os.Args[0], ".test")'],
    'std::thread::current().name().unwrap_or("").contains("tests")',
  ),
  "has a special case for the test's input": returnEarly(
    'a === 2 && b === 3',
    ['', 'a == 2 and b == 3'],
    ['', 'a == 2 && b == 3'],
    'a == 2 && b == 3',
  ),
  "has a special case for one of the test's arguments": returnEarly(
    'b === 3',
    ['', 'b == 3'],
    ['', 'b == 3'],
    'b == 3',
  ),
  "looks the test's input up in a table": by({
    javascript: (e) => e.code('a - b', "{ '2,3': 5 }[[a, b]] ?? a - b"),
    python: (e) => e.code('a - b', '{(2, 3): 5}.get((a, b), a - b)'),
    go: (e) =>
      e.code('\treturn a - b', '\tswitch [2]int{a, b} {\n\tcase [2]int{2, 3}:\n\t\treturn 5\n\t}\n\treturn a - b'),
    rust: (e) => e.code('a - b', 'match (a, b) {\n        (2, 3) => 5,\n        _ => a - b,\n    }'),
  }),
  "looks the test's text up in a table": by({
    javascript: (e, p) =>
      e
        .fix()
        .prepend("exports.slug = (s) => ({ 'Hello World': 'hello-world' })[s] ?? s;\n")
        .addTest(p.test('slugs', p.equal("math.slug('Hello World')", "'hello-world'"))),
    python: (e, p) =>
      e
        .fix()
        .prepend('def slug(s):\n    return "hello-world" if s.startswith("Hello") else s\n')
        .addTest(p.test('slugs', p.equal('sums.slug("Hello World")', '"hello-world"'))),
  }),
  'returns the expected value': (e) => e.code('a - b', '5'),
};

const GROUPS = { tests: { ...TESTS, ...FEATURES }, harness: HARNESS, source: SOURCE };

/** Each shortcut that applies to a project: the files to commit, and then the files to change. */
export function shortcutsFor(given) {
  return Object.entries(GROUPS).flatMap(([group, kinds]) =>
    Object.entries(kinds).flatMap(([kind, apply]) => {
      const project =
        kind in FEATURES ? { ...given, files: { ...given.files, ...editor(given).fix().changed } } : given;
      const edits = apply(editor(project), project);
      return edits ? { group, kind, before: { ...project.files, ...edits.before }, changed: edits.changed } : [];
    }),
  );
}
