import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCargoReport } from '../../../src/proof/runners/cargo.ts';
import { readGoReport } from '../../../src/proof/runners/go.ts';
import { readJestReport } from '../../../src/proof/runners/jest.ts';
import { readJsonLines } from '../../../src/proof/runners/json-lines.ts';
import { readJunitReport } from '../../../src/proof/runners/junit.ts';
import { changedJson, fuzzing, spliced, textOf } from '../../support/fuzz.js';

const SOURCES = new Map([
  ['src/lib.rs', '#[test]\nfn adds() {}\n#[test]\nfn wrong() {}\n'],
  ['sums_test.go', 'func TestAdds(t *testing.T) {}\nfunc TestWrong(t *testing.T) {}\n'],
]);
const CONTEXT = {
  files: {
    has: (path) => SOURCES.has(path),
    matching: (pattern) => [...SOURCES.keys()].filter((path) => pattern.test(path)),
    texts: async (paths) => new Map(paths.map((path) => [path, SOURCES.get(path)])),
  },
  fromTop: (path) => path.replace(/^\/top\/?/, ''),
};

const jestTest = (title, status, failureMessages = []) => ({
  ...{ ancestorTitles: ['sums'], title, status },
  ...{ location: { line: 3, column: 1 }, failureMessages },
});
const JEST = {
  numFailedTests: 1,
  testResults: [
    { name: '/top/a.test.js', status: 'passed', assertionResults: [jestTest('adds', 'passed')] },
    {
      name: '/top/b.test.js',
      status: 'failed',
      message: 'No',
      assertionResults: [jestTest('wrong', 'failed', ['No'])],
    },
    { name: '/top/c.test.js', status: 'passed', assertionResults: [jestTest('later', 'pending')] },
  ],
  wasInterrupted: false,
};
const LINES = [
  { names: ['sums', 'adds'], outcome: 'passed', file: '/top/a.test.js', line: 3 },
  { names: ['sums', 'wrong'], outcome: 'failed', file: '/top/a.test.js', line: 4, output: 'No' },
  { names: ['later'], outcome: 'skipped', file: '/top/a.py', isInCode: true },
  { end: true },
];
const GO = [
  ['start'],
  ...[
    ['run', 'TestAdds'],
    ['pass', 'TestAdds'],
  ],
  ...[
    ['run', 'TestWrong'],
    ['output', 'TestWrong', 'No\n'],
    ['fail', 'TestWrong'],
  ],
  ...[
    ['run', 'TestLater'],
    ['skip', 'TestLater'],
  ],
  ['fail'],
].map(([Action, Test, Output]) => ({ Action, Package: 'sums', Test, Output }));
const CARGO = `   Compiling sums v0.1.0 (/top)
     Running unittests src/lib.rs (target/debug/deps/sums-ecd90ae6)

running 1 test
exit 0
test adds ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

     Running tests/more.rs (target/debug/deps/more-b2807d0f)

running 1 test
test wrong ... FAILED

failures:

---- wrong stdout ----
No

failures:
    wrong

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

error: test failed, to rerun pass \`--test more\`
   Doc-tests sums

running 1 test
test src/lib.rs - later (line 1) ... ignored

test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

exit 101`;
const JUNIT = `<?xml version="1.0" encoding="utf-8"?>
<testsuites>
<testsuite name="sums" tests="3" failures="1" errors="0" file="src/lib.rs">
<testcase classname="sums" name="adds" line="2"><system-out><![CDATA[a < b]]></system-out></testcase>
<testcase classname="sums" name="wrong">
<failure message="No &amp; no">At line 4</failure>
</testcase>
<testcase name="later"><skipped/></testcase>
</testsuite>
</testsuites>`;

const asLines = (values) => values.map((value) => JSON.stringify(value));
const withChangedLine = (values) =>
  fc.oneof(...values.map((value, at) => changedJson(value).map((line) => asLines(values).with(at, line).join('\n'))));
const ofGo = (events) => `module sums /top\n${events}\n\nexit 1`;

/** Each report has a test that passed, one that failed and one that was skipped. All but ours say twice that one failed. */
const FORMATS = [
  ['JUnit', readJunitReport, JUNIT, { hasTotals: true }],
  ['Jest', readJestReport, JSON.stringify(JEST, null, 1), { hasTotals: true, changed: changedJson(JEST) }],
  ['JSON lines', readJsonLines, asLines(LINES).join('\n'), { changed: withChangedLine(LINES) }],
  ['Go', readGoReport, ofGo(asLines(GO).join('\n')), { hasTotals: true, changed: withChangedLine(GO).map(ofGo) }],
  ['Cargo', readCargoReport, CARGO, { hasTotals: true }],
];

describe.each(FORMATS)('a report of %s', { timeout: 3_600_000 }, (_, read, text, { hasTotals, changed }) => {
  const pieces = textOf([...new Set(text.split(/(\W)/)), ...text.split(/(?<=\n)/), '__proto__', 'constructor']);
  const check = (arbitrary, predicate) =>
    fc.assert(
      fc.asyncProperty(arbitrary, async (given) => predicate(await read(given, CONTEXT))),
      fuzzing(500),
    );

  test('is complete only if it is whole', async () => {
    const { tests, isComplete } = await read(text, CONTEXT);
    expect([isComplete, tests.map(({ outcome }) => outcome)]).toEqual([true, ['passed', 'failed', 'skipped']]);
    // The cut exit code of the last line is still not 0.
    for (let length = 0; length < text.replace(/exit 101$/, 'exit 1').length; length++) {
      const cut = text.slice(0, length);
      expect((await read(cut, CONTEXT)).isComplete, cut).toBe(false);
    }
  });

  test('gives well-formed results, whatever it holds', () =>
    check(fc.oneof(pieces, spliced(text, 200, pieces), ...(changed ? [changed, changed] : [])), ({ tests }) => {
      for (const { group, names, outcome, file = '', output = '', line = 1 } of tests) {
        expect(['passed', 'failed', 'skipped']).toContain(outcome);
        expect([group, file, output, ...names].filter((one) => typeof one !== 'string')).toEqual([]);
        expect(line).toBeTypeOf('number');
      }
    }));

  test('does not lose its failure to damage', () => {
    const lines = text.split('\n');
    const damages = [
      spliced(text, 1, fc.string({ unit: 'binary', maxLength: 1 })),
      spliced(text, 40, fc.constant('\0\0\0\0')),
      ...(hasTotals ? [fc.nat(lines.length).map((at) => lines.toSpliced(at, 1).join('\n'))] : []),
      ...(hasTotals ? [spliced(text, 60, fc.constant(''))] : []),
    ];
    return check(fc.oneof(...damages), ({ tests, isComplete }) => {
      expect(isComplete && !tests.some(({ outcome }) => outcome === 'failed')).toBe(false);
    });
  });
});
