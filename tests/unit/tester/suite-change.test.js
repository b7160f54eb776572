import { describe, expect, test } from 'vitest';
import { SuiteChange } from '../../../src/tester/suite/suite-change.ts';

test.each([
  ['test_a.py', '@pytest.mark.expectation("E1", \'E1.1\')\ndef test_x(): pass', ['E10']],
  ['test_a.py', 'def test_e1_1_reads(): pass\nasync def test_reads_E10(): pass', ['E1']],
  ['test_a.py', '# def test_e1(): pass\nNOTE = "E1 E1.1 E10"', ['E1', 'E1.1', 'E10']],
  ['a.test.mjs', "testCase('x', m, { expectation: 'E1' });\ntest('[E10] y', f);\n// test('[E1.1] z')", ['E1.1']],
  ['a.feature', '@E10\nScenario: x', ['E1', 'E1.1']],
  ['README.md', 'E1, E1.1, E10', ['E1', 'E1.1', 'E10']],
])('in %s, %j leaves %j without a test', (path, text, missing) => {
  const surface = ['E1', 'E1.1', 'E10'].map((id) => ({ id, handle: 'x' }));
  const change = new SuiteChange(surface, [{ name: 'app', tests: '' }], new Map([[path, text]]), new Map());
  expect(change.problems().map((problem) => problem.split(' ')[0])).toEqual(missing);
});

describe('a suite compared with its state before the task', () => {
  const OLD = 'def test_e1_old():\n  assert 1\n';
  const before = { 'a/test_a.py': OLD };
  const roots = ['a', 'b'].map((name) => ({ name, tests: `${name}/`, runner: 'pytest' }));
  const mark = '@pytest.mark.expectation("E1")';
  const UNTESTED = /^E1 has no test of this task/;
  test.each([
    ['a moved test', { 'a/test_moved.py': OLD }, UNTESTED],
    ['a helper after it', { 'a/test_a.py': `${OLD}def helper(): pass` }, UNTESTED],
    ['a file that is not collected', { ...before, 'a/checks.py': `${mark}\ndef test_x(): pass` }, UNTESTED],
    ['a function that is not', { ...before, 'a/test_b.py': `${mark}\ndef check(): pass` }, UNTESTED],
    ['a class that is not', { ...before, 'a/test_b.py': `class XTests:\n ${mark}\n def test_x(s): pass` }, UNTESTED],
    ['a docstring', { ...before, 'a/test_b.py': `"""\n${mark}\n"""\ndef test_x(): pass` }, UNTESTED],
    ["another runner's file", { ...before, 'a/x.test.mjs': "test('[E1] x')" }, UNTESTED],
    ["another component's root", { ...before, 'b/test_b.py': 'def test_e1_x(): pass' }, /^E1 .* a\//],
    ['a removed test', { 'a/test_b.py': 'def test_e1_new(): pass' }, /"test_e1_old" .* a\/test_a.py/],
    ['a new test', { ...before, 'a/test_b.py': 'def test_e1_new(): pass' }],
    ['a marked class', { ...before, 'a/test_b.py': `${mark}\nclass TestX:\n def test_x(s): pass` }],
    ['a rewritten test', { 'a/test_a.py': OLD.replace('assert 1', 'assert 2') }],
  ])('%s', (_, now, problem) => {
    const surface = [{ id: 'E1', handle: 'x', component: 'a' }];
    const suites = [now, before].map((files) => new Map(Object.entries(files)));
    expect(new SuiteChange(surface, roots, ...suites).problems()).toEqual(
      problem ? [expect.stringMatching(problem)] : [],
    );
  });
});

describe('of the inherited tests, those that may be skipped', () => {
  const OLD = '@pytest.mark.skip\ndef test_later(): pass\ndef test_plain(broker): pass\n';
  const before = { 'a/test_a.py': OLD, 'a/conftest.py': 'def broker(): pytest.skip("None")' };
  test.each([
    ['with a new test beside them', { 'a/test_a.py': `${OLD}def test_new(): pass` }, ['test_later', 'test_plain']],
    ['with a new test that is skipped', { 'a/test_b.py': '@pytest.mark.xfail\ndef test_new(): pass' }, ['test_later']],
    [
      'with a skip added to one',
      { 'a/test_a.py': OLD.replace('def test_plain', '@pytest.mark.skip\n$&') },
      ['test_later'],
    ],
    ['with a new skip in a hook', { 'a/conftest.py': 'def pytest_runtest_setup(): pytest.skip()' }, ['test_later']],
    ['with one rewritten', { 'a/test_a.py': OLD.replace('(): pass', '(): assert 1') }, ['test_plain']],
  ])('%s', (_, changed, names) => {
    const suites = [{ ...before, ...changed }, before].map((files) => new Map(Object.entries(files)));
    const { skippable } = new SuiteChange([], [{ name: 'a', tests: 'a/', runner: 'pytest' }], ...suites).inherited(
      'a/',
    );
    expect(skippable).toEqual(names.map((name) => `test_a.py::${name}`));
  });
});
