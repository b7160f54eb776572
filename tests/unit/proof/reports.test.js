import { expect, test } from 'vitest';
import { readCargoReport } from '../../../src/proof/runners/cargo.ts';
import { readGoReport } from '../../../src/proof/runners/go.ts';
import { readJestReport } from '../../../src/proof/runners/jest.ts';
import { readJunitReport } from '../../../src/proof/runners/junit.ts';
import { readReports } from '../../../src/proof/runners/read-reports.ts';
import { project } from '../../support/project.js';

const context = {
  files: { has: () => false, matching: () => [], texts: async () => new Map() },
  fromTop: (path) => path,
};

test('a report that is cut short, anywhere, is never taken for a whole one', async () => {
  const event = (Action, Test) => JSON.stringify({ Action, Package: 'p', Test });
  const reports = [
    [
      readJunitReport,
      '<testsuites><testsuite name="s"><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite></testsuites>',
    ],
    [
      readJestReport,
      JSON.stringify({
        testResults: [
          {
            name: 'f',
            assertionResults: [
              { title: 'a', status: 'passed' },
              { title: 'b', status: 'failed' },
            ],
          },
        ],
      }),
    ],
    [
      readGoReport,
      [
        event('start'),
        event('run', 'a'),
        event('pass', 'a'),
        event('run', 'b'),
        event('fail', 'b'),
        event('fail'),
        'exit 1',
      ].join('\n'),
    ],
    [
      readCargoReport,
      '     Running unittests src/lib.rs (target/debug/deps/p-1)\n\nrunning 2 tests\ntest a ... ok\ntest b ... FAILED\n\ntest result: FAILED.\nexit 1',
    ],
  ];
  for (const [read, text] of reports) {
    const whole = await read(text, context);
    expect([whole.isComplete, whole.tests.map(({ outcome }) => outcome)]).toEqual([true, ['passed', 'failed']]);
    for (let length = 0; length < text.length; length++)
      expect((await read(text.slice(0, length), context)).isComplete, text.slice(0, length)).toBe(false);
  }
});

test("a failure counts though what the test's process printed has broken its line in cargo's output", async () => {
  const text = `     Running unittests src/lib.rs (target/debug/deps/p-1)

running 2 tests
test old ... FAILED
test starts_echo ... Hello
FAILED

failures:

---- starts_echo stdout ----
No

failures:
    old
    starts_echo

test result: FAILED. 0 passed; 2 failed

exit 101
`;
  expect((await readCargoReport(text, context)).tests).toMatchObject([
    { names: ['old'], outcome: 'failed' },
    { names: ['starts_echo'], outcome: 'failed', output: expect.stringContaining('No') },
  ]);
});

test('in JUnit, an error outside any test fails its suite, and a test that passed when run again is no damage', () => {
  const read = (inner) => readJunitReport(`<testsuite name="s" errors="1">${inner}</testsuite>`, context);
  expect(read('<testcase name="a"/><error message="No database"/>').tests).toMatchObject([
    { names: ['s', 'a'], outcome: 'passed' },
    { group: 's', names: [], outcome: 'failed', output: 'No database\n' },
  ]);
  expect(read('<testcase name="a"><flakyError/></testcase>')).toMatchObject({
    tests: [{ outcome: 'passed' }],
    isComplete: true,
  });
});

test.each([
  ['status="run"', 'passed'],
  ['status="run" result="completed"', 'passed'],
  ['status="disabled"', 'skipped'],
  ['status="notrun" result="suppressed"', 'skipped'],
  ['status="run" result="skipped"', 'skipped'],
  ['status="fail"', 'failed'],
])('in JUnit, a test with %s and no element inside it has %s', (attributes, outcome) => {
  const text = `<testsuite><testcase name="a" ${attributes}/></testsuite>`;
  expect(readJunitReport(text, context).tests).toMatchObject([{ outcome }]);
});

test.each([
  ['', true, 'cut short'],
  ['<?xml version="1.0"?>\n<testsu', true, 'cut short'],
  ['<coverage lines="1"/>', true, 'complete'],
  ['', false, 'complete'],
])(
  'beside a whole JUnit file, one that holds %j (named in the settings: %s) leaves the report %s',
  async (text, areNamed, report) => {
    const { path } = project({ 'a.xml': '<testsuite><testcase name="a"/></testsuite>', 'b.xml': text });
    const found = async () => ({ files: [path('a.xml'), path('b.xml')], areNamed });
    expect((await readReports(path('none'), context, found)).report).toBe(report);
  },
);
