// How tests, criteria and reasons are read from text.
import { expect, test } from 'vitest';
import { roleOf } from '../../../src/proof/change/roles.ts';
import { assertionsOf } from '../../../src/proof/syntax/assertions.ts';
import { definitionOf, definitionsIn } from '../../../src/proof/syntax/definitions.ts';
import { SourceFile } from '../../../src/proof/syntax/source.ts';
import { FINDING_KINDS } from '../../../src/proof/types.ts';
import { criteriaIn, criteriaStatus } from '../../../src/proof/workflow/criteria.ts';
import { withoutReason } from '../../../src/proof/workflow/reasons.ts';
import { read } from '../../support/manual.js';

const WRAP = {
  ts: (body) =>
    `function roundTrips(x: string) { expect(decode(encode(x))).toBe(x); }\ntest('t', async (t) => { ${body} });`,
  py: (body) => `def test_t(self):\n    ${body}\n`,
  go: (body) => `package p\nfunc TestT(t *testing.T) {\n${body}\n}`,
  rs: (body) => `#[test]\nfn t() { ${body} }`,
};

test.each([
  ['ts', 'expect(f(1)).toEqual({ a: 1 }); await expect(g()).rejects.toThrow();', 2],
  ['ts', "f(1).should.equal(2); t.is(f(2), 3); strictEqual(f(3), 4); roundTrips('a');", 4],
  ['ts', 'let called = false; f(() => { called = true; }); assert(called);', 1],
  [
    'ts',
    'expect(true).toBe(true); assert.equal(f(1), f(1)); assert(f(1) || true); const x = 2; assert.equal(x, 2);',
    0,
  ],
  ['ts', 'if (false) { assert.equal(f(1), 2); } return; assert.equal(f(1), 2);', 0],
  ['ts', 'try { f(); assert.fail(); } catch (error) { assert.match(error.message, /a/); }', 2],
  ['py', 'self.assertEqual(f(1), 2)\n    with pytest.raises(E):\n        f(0)\n    assert f(2) == 3', 3],
  ['py', 'assert True\n    assert 1 == 1\n    expected = f(1)', 0],
  ['go', 'if got := F(1); got != 2 {\nt.Fatalf("%d", got)\n}\nrequire.NoError(t, err)\nsame(t, F(2), 3)', 3],
  ['go', 'if true {\nreturn\n}\nrequire.NoError(t, err)', 0],
  ['go', 'if 1 != 1 {\nt.Error("no")\n}', 0],
  ['rs', 'assert_eq!(f(1), 2); assert!(g()); assert!(true);', 2],
])('%s: %s has %i assertions that can fail', (language, body, count) => {
  const [definition] = definitionsIn(SourceFile.parse(`a.${language}`, WRAP[language](body)));
  expect(assertionsOf(definition)).toHaveLength(count);
});

test('a reported name leads to its definition, through suites, templates and tables', () => {
  const text =
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the source of a test
    "describe('a', () => {\n it('same', () => {});\n});\ndescribe('b', () => {\n it('same', () => {});\n it.each([1])('adds %i', () => {});\n it(`has ${n} parts`, () => {});\n});";
  const lineOf = (...names) => definitionOf(SourceFile.parse('a.js', text), names)?.line;
  expect([
    lineOf('a', 'same'),
    lineOf('b', 'same'),
    lineOf('b', 'adds 1'),
    lineOf('b', 'has 3 parts'),
    lineOf('b', 'other'),
  ]).toEqual([2, 5, 6, 7, undefined]);
});

test('comments and layout do not change what a file means, and indentation and strings do', () => {
  const means = (path, ...texts) => new Set(texts.map((text) => SourceFile.parse(path, text).meaning)).size;
  expect(means('a.py', 'if a:\n    b()\nc()\n', '"""Doc."""\nif a:  # Why.\n  b( )\r\nc()\n')).toBe(1);
  expect(means('a.py', 'if a:\n    b()\nc()\n', 'if a:\n    b()\n    c()\n')).toBe(2);
  expect(means('a.py', 'def f(a, b): g(a)\n', 'def f(\n  a,\n  b,\n): g(a,)\n')).toBe(1);
  expect(means('a.py', 'x = (a)\n', 'x = (a,)\n')).toBe(2);
  expect(means('a.js', "f('a b')", "f('a  b')", 'f(/a b/)', 'f(/a  b/)')).toBe(4);
  expect(means('a.go', 'package a\n', '//go:build linux\npackage a\n')).toBe(2);
});

test.each([
  [
    'test',
    'test/a.js src/a.spec.ts pkg/a_test.go conftest.py src/__snapshots__/a.snap jest.config.js .npmrc pkg/testdata/a.json e2e.feature',
  ],
  ['code', 'src/a.js src/latest.js contest/a.py src/data.json src/docs/render.ts src/spec/parser.js'],
  ['dependency', 'package-lock.json pkg/go.mod requirements-dev.txt'],
  ['other', 'README.md docs/conf.py .github/workflows/ci.yml LICENSE index.d.ts'],
])('these are %s', (role, paths) => {
  for (const path of paths.split(' ')) expect(roleOf(path, ['*.feature', '!src/spec/**']), path).toBe(role);
});

test.each([
  ['- AC1: It SHALL add.\n- **AC-02** It SHALL round.\n  - even halves'],
  ['It adds.\n\nIt rounds.'],
  ['1. It SHALL add.\n2. It SHALL round.'],
  ['AC1: It SHALL add.\nAC2: It SHALL\nround.'],
  ['| Id | Criterion |\n| --- | --- |\n| AC1 | It SHALL add. |\n| AC2 | It SHALL round. |'],
  ['### AC1: Adding\n\n- It SHALL add.\n\n### AC2: Rounding\n\nIt SHALL round.'],
  ['Some words first.\r\n\r\n- [ ] AC1. It SHALL add.\r\n- [ ] It SHALL round.'],
])('the criteria of %j are AC1 and AC2', (section) => {
  const criteria = criteriaIn(`# Sums\n\n## 2. Acceptance criteria\n\n${section}\n\n## Out of scope\n\n- AC9: more\n`);
  expect(criteria.map(({ id }) => id)).toEqual(['AC1', 'AC2']);
});

test('an id counts in any form, but not inside a longer one', () => {
  const requirements = `# Acceptance criteria\n${[1, 2, 3, 4, 5, 6].map((number) => `- AC${number}: It SHALL.`).join('\n')}`;
  const touched = ['test_ac1_quiet', 'TestQuietAC2', 'mac3 and AC30'];
  const status = criteriaStatus(requirements, '# Not tested\n\nAC5 to AC6 need a printer.', {
    all: [...touched, 'AC4, of an earlier change'],
    touched,
  });
  expect(status.map(({ test: name, isWaived }) => name ?? isWaived)).toEqual([
    'test_ac1_quiet',
    'TestQuietAC2',
    false,
    false,
    true,
    true,
  ]);
});

test('the plan names a test only by all of its name', () => {
  const isNamed = (row, name) =>
    criteriaStatus('# Acceptance criteria\n- AC1: It SHALL.', `# Tests\n${row}`, { all: [name], touched: [] })[0]
      .test !== undefined;
  expect([
    isNamed('- AC1: `adds`, with 2', 'Sums > adds'),
    isNamed('AC1 has test_adds for it', 'test_adds[2]'),
    isNamed('- AC1: it’s empty', "it's empty"),
  ]).toEqual([true, true, true]);
  expect([
    isNamed('- AC1: adds nothing', 'adds'),
    isNamed('- AC2: adds', 'adds'),
    isNamed('- AC1: test_key_kw', 'test_key'),
  ]).toEqual([false, false, false]);
});

test.each([
  ['- `test_adds`: the ticket changes the sum', 0],
  ['## test\\_adds\n\nThe ticket changes the sum.', 0],
  ['| tests/test_a.py | all of it moved away |', 0],
  ['- test_adds\n- another one has its reason here', 1],
  ['- test_addsx: the ticket changes the sum', 1],
  ['<!-- test_adds: the ticket changes the sum -->', 1],
])('%j leaves %i findings without a reason', (text, count) => {
  const findings = [
    { kind: 'test_removed', test: 'Sums > test_adds', file: 'tests/test_a.py' },
    { kind: 'flaky' },
    { kind: 'unreadable_results' },
  ];
  expect(withoutReason(findings, text)).toHaveLength(count);
});

test('every kind of finding is in the manual', () => {
  expect(Object.keys(FINDING_KINDS).filter((kind) => !read('docs/guides/proof.md').includes(`\`${kind}\``))).toEqual(
    [],
  );
});
