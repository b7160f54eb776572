import { expect, test } from 'vitest';
import { readCargoReport } from '../../../src/proof/runners/cargo.ts';
import { readGoReport } from '../../../src/proof/runners/go.ts';
import { readJestReport } from '../../../src/proof/runners/jest.ts';
import { readJunitReport } from '../../../src/proof/runners/junit.ts';

test('a report that is cut short, anywhere, is never taken for a whole one', async () => {
  const context = {
    files: { has: () => false, matching: () => [], texts: async () => new Map() },
    fromTop: (path) => path,
  };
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
