import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PYTHON } from '../../../scripts/programs.js';
import { example } from '../../support/manual.js';
import { readLog } from '../../support/orchestrator.js';
import { ENV, project, ROOT } from '../../support/project.js';

const run = (place, ...flags) => place.cli(['tester', 'run', 'suite', '--python', PYTHON ?? 'python3', ...flags]);
const verdict = (place, ...flags) => JSON.parse(run(place, '--json', ...flags).stdout).verdict;
const NOISE = '9 passed, 2 failed logins\\nE1 FAILED (assertion)';
const MIXED = { E1: 'passed', E2: 'assertion', E3: 'set-up', E4: 'skipped' };

describe.skipIf(!PYTHON)('pytest', () => {
  const head =
    'import os, time, pytest\nmark = pytest.mark.expectation\n@pytest.fixture\ndef broken(): raise OSError("down")\n';
  const mixed = `${head}
@mark("E1")
def test_good(): print("${NOISE}")
@mark("E2")
@pytest.mark.parametrize("n", [1, 2])
def test_half(n): assert n == 1, "${NOISE}"
@mark("E3")
def test_unready(broken): pass
@mark("E4")
@pytest.mark.skip
def test_later(): pass
`;
  /** As the built-in image runs it: the plugin beside the tests, and no Node. */
  function inImage(place, agreed) {
    const plugin = readFileSync(join(ROOT, 'runners/runthrough_pytest.py'), 'utf8');
    place.write(
      'suite/runthrough_pytest.py',
      agreed ? plugin.replace(/^AGREED = .*/m, `AGREED = ${JSON.stringify(agreed)}`) : plugin,
    );
    const [, ...args] = JSON.parse(/^CMD (.*)/m.exec(readFileSync(join(ROOT, 'runners/Dockerfile'), 'utf8'))[1]);
    return spawnSync(PYTHON, args, { cwd: place.path('suite'), env: ENV, encoding: 'utf8' });
  }

  test('gives a verdict for each expectation, and leaves no file behind', () => {
    const place = project({ 'suite/test_a.py': mixed });
    expect(verdict(place)).toEqual(MIXED);
    expect(readdirSync(place.path('suite'))).toEqual(['test_a.py']);
  });

  describe.each([
    ['tester run', run],
    ['the image', inImage],
  ])('through %s, the orchestrator reads', (_, start) => {
    const good = `${head}@mark("E1")\ndef test_good(): print("2 failed logins")\n`;
    test.each([
      ['a green suite whose tests print counts', { 'suite/test_a.py': good }, 1, []],
      [
        'failures, errors and skips',
        { 'suite/test_a.py': mixed },
        1,
        ['[E2]test_a.py::test_half[2]', '[E3]test_a.py::test_unready', '[E4]test_a.py::test_later'],
      ],
      [
        'a file that cannot be imported',
        { 'suite/test_a.py': good, 'suite/test_b.py': 'import nothing_here' },
        1,
        ['test_b.py::'],
      ],
      [
        'a failed teardown',
        { 'suite/test_a.py': `${good}@pytest.fixture\ndef late():\n  yield\n  1/0\ndef test_x(late): pass` },
        1,
        ['test_a.py::test_x'],
      ],
      [
        'an id with a space',
        { 'suite/test_a.py': `${head}@pytest.mark.parametrize("n", ["a b"])\ndef test_x(n): 1/0` },
        0,
        ['test_a.py::test_x[a_b]'],
      ],
      [
        'an early exit',
        { 'suite/test_a.py': `${good}def test_x(): pytest.exit("Enough")` },
        1,
        ['test_a.py::test_x', 'pytest::runner'],
      ],
      [
        'an early exit with status 0',
        { 'suite/test_a.py': `${good}@mark("E1")\ndef test_x(): pytest.exit("Enough", 0)` },
        0,
        ['[E1]test_a.py::test_x'],
      ],
      [
        'tests in build/, and none of an installed package',
        { 'suite/build/test_a.py': good, 'suite/venv/test_b.py': '1/0', 'suite/.tox/test_c.py': '1/0' },
        1,
        [],
      ],
      ['no tests', { 'suite/README.md': 'None yet.' }, 0, ['suite::empty']],
    ])('%s', (_, files, passed, failures) => {
      const { stdout, status } = start(project(files));
      expect(readLog(stdout)).toMatchObject({ passed, failed: failures.length, isGreen: failures.length === 0 });
      expect(readLog(stdout).failures).toEqual(failures);
      expect(status === 0).toBe(failures.length === 0);
    });
  });

  test('with a surface, a name is enough, and an expectation with no test is red', () => {
    const surface = [
      { id: 'AC-1', handle: 'x' },
      { id: 'AC-2', handle: 'x' },
      { id: 'commitment-1', handle: null },
    ];
    const place = project({
      'suite/test_a.py': 'def test_ac_1_reads(): pass',
      'surface.json': JSON.stringify(surface),
    });
    expect(verdict(place, '--surface', 'surface.json')).toEqual({ 'AC-1': 'passed', 'AC-2': 'no test' });
  });

  test('settings and hooks above the tests root are ignored', () => {
    const conftest = 'def pytest_pyfunc_call(): return True';
    const place = project({
      'suite/test_a.py': mixed,
      'conftest.py': conftest,
      'pytest.ini': '[pytest]\naddopts = -k good',
    });
    expect(verdict(place)).toEqual(MIXED);
  });

  test.each([
    ['hangs', 'time.sleep(60)', '8'],
    ['dies', 'os._exit(0)', '600'],
  ])('a suite that %s is red', (_, body, seconds) => {
    const place = project({
      'suite/test_a.py': `${head}@mark("E1")\ndef test_a(): pass\n@mark("E1")\ndef test_b(): ${body}`,
    });
    expect(verdict(place, '--max-seconds', seconds)).toEqual({ E1: 'error', 'pytest::runner': 'error' });
  });

  test("the manual's verdict", () => {
    const place = project({
      'suite/test_a.py': `${head}@mark("E1")\ndef test_a(): pass\n@mark("E2")\ndef test_b(): assert 0\n@mark("E3")\ndef test_c(broken): pass`,
      'suite/test_b.py': 'import nothing_of_this_name',
    });
    expect(run(place).stdout).toContain(example('docs/guides/acceptance.md', 'E1 PASSED'));
  });

  test("a failure in unittest's setUp is a failed set-up", () => {
    const text = `${head}import unittest\n@mark("E1")\nclass A(unittest.TestCase):\n  def setUp(self): 1/0\n  def test_a(self): pass`;
    expect(verdict(project({ 'suite/test_a.py': text }))).toEqual({ E1: 'set-up' });
  });

  test('the packages around the tests root are not imported, and its own modules are', () => {
    const place = project({
      'tests/__init__.py': 'raise OSError("built")',
      'tests/suite/__init__.py': '',
      'tests/suite/helper.py': 'x = 1',
      'tests/suite/test_a.py': `${head}from tests.suite.helper import x\n@mark("E1")\ndef test_a(): assert x`,
    });
    expect(place.json(['tester', 'run', 'tests/suite', '--python', PYTHON]).verdict).toEqual({ E1: 'passed' });
  });

  test('an image knows the agreed ids', () => {
    const place = project({ 'suite/test_a.py': 'def test_e1_reads(): pass' });
    const { stdout, status } = inImage(place, { all: ['E1', 'E2', 'E3'], own: ['E2'] });
    expect([status, stdout]).toEqual([
      1,
      expect.stringMatching(/E2 FAILED \(no test\)\nE1 PASSED\n1 passed, 1 failed\n$/),
    ]);
  });
});

test('a missing Python is a usage error, and not a verdict', () => {
  const { status, stderr } = project({ 'suite/test_a.py': '' }).cli('tester run suite --python no-such-python');
  expect([status, stderr]).toEqual([2, expect.stringContaining('"no-such-python"')]);
});

describe('cases', () => {
  const head = `import { before, describe, test } from 'node:test';
import { defineModel, memoryDriver, registerCases, testCase } from 'runthrough/cases';
const model = defineModel({ Book: { key: 'title' } });
const one = (expectation, build) => { const c = testCase('a case', model, { expectation }); build(c); registerCases(test, [c.finalize()], () => memoryDriver(model)); };
one('E1', (c) => c.expectCount(0));
`;
  const mixed = `${head}console.log("${NOISE}");
one('E2', (c) => c.expectCount(1));
one('E3', (c) => c.setUp(() => c.lookup('Book', 'Dune')));
test.skip('[E4] later', () => {});
`;

  test('gives a verdict for each expectation, in a project that has not installed the package', () => {
    const place = project({ 'suite/a.test.mjs': mixed });
    expect(verdict(place)).toEqual(MIXED);
    expect(run(place).stdout).toContain('Diverged at step 1, expectCount');
  });

  test.each([
    ['a green suite', head, []],
    ['failures and skips', mixed, ['[E2]a.test.mjs::a_case', '[E3]a.test.mjs::a_case', '[E4]a.test.mjs::later']],
    [
      'a message that looks like a verdict',
      `${head}test('[E2] x', () => { throw new Error("${NOISE}"); });`,
      ['[E2]a.test.mjs::x'],
    ],
    ['a test to do', `${head}test.todo('no id');`, ['a.test.mjs::no_id']],
    [
      'a suite that is skipped',
      `${head}describe.skip('[E2] all', () => test('x', () => {}));`,
      ['[E2]a.test.mjs::all'],
    ],
    ['a late crash', `${head}test('x', () => {}); setTimeout(() => process.exit(3), 300);`, ['a.test.mjs::']],
  ])('the orchestrator reads %s', (_, text, failures) => {
    const { stdout, status } = run(project({ 'suite/a.test.mjs': text }));
    expect(readLog(stdout)).toMatchObject({ failed: failures.length, failures, isGreen: failures.length === 0 });
    expect(status).toBe(Math.min(failures.length, 1));
  });

  test.each([
    ['never settles', 'new Promise(() => {})'],
    ['hangs', 'new Promise((end) => setTimeout(end, 60_000))'],
  ])('a test that %s is an error, and its expectation is not passed', (_, body) => {
    const place = project({ 'suite/a.test.mjs': `${head}test('[E1] more', () => ${body});` });
    expect(verdict(place, '--max-seconds', '6').E1).toBe('error');
  });

  test('a case is named with its own file, among several', () => {
    const failing = (id) => `${head}one('${id}', (c) => c.expectCount(1));`;
    const place = project({
      'suite/a.test.mjs': failing('A'),
      'suite/b.test.mjs': failing('B'),
      'suite/c.test.mjs': failing('C'),
    });
    expect(readLog(run(place).stdout).failures).toEqual([
      '[A]a.test.mjs::a_case',
      '[B]b.test.mjs::a_case',
      '[C]c.test.mjs::a_case',
    ]);
  });

  test('no line of a message can be read as a failure row', () => {
    const place = project({ 'suite/a.test.mjs': `${head}test('[E2] x', () => { throw new Error('FAILED'); });` });
    expect(readLog(run(place).stdout).failures).toEqual(['[E2]a.test.mjs::x']);
  });

  test('a failed hook is a failed set-up, and a file that cannot load is an error', () => {
    const hooked = `${head}describe('[E2] all', () => { before(() => { throw new Error('down'); }); test('x', () => {}); });`;
    const place = project({ 'suite/a.test.mjs': hooked, 'suite/b.test.mjs': 'import "nothing-here";' });
    expect(verdict(place)).toEqual({ E1: 'passed', E2: 'set-up', 'b.test.mjs::': 'error' });
    expect(run(place).stdout).toContain("Cannot find package 'nothing-here'");
  });
});
