import { relative } from 'node:path';
import type { TestEvent } from 'node:test/reporters';
import { field, textAt } from '../../base/json.js';
import { TEST_FILES } from '../runners.js';
import { idInTitle } from './find-tests.js';
import type { ResultLine } from './run-tests.js';
import type { Outcome, TestResult } from './verdict.js';

/** The result of a test that is found and never ends. */
const UNFINISHED = { outcome: 'error', detail: 'It did not finish.' } as const;

const namesOf = (file: string, title: string): Pick<TestResult, 'test' | 'name'> => ({
  test: `${file}::${title}`,
  name: title.replace(/^\[[^\]]+\] */, ''),
});

/** A reporter for `node --test`, which writes each `ResultLine` as a line of JSON. */
export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const stderr = new Map<string, string>();
  /** The titles of the suites around the current test, by depth. */
  const titles: string[] = [];
  let running = '';
  for await (const { type, data } of events) {
    // Node gives the file that called `test`, which for a case is the library's. Files run one at a time.
    const caller = relative('.', textAt(data, 'file'));
    if (type === 'test:dequeue' && relative('.', data.name) === caller) running = caller;
    const file = TEST_FILES.cases.test(caller) ? caller : running;
    if (type === 'test:stderr') stderr.set(file, `${stderr.get(file) ?? ''}${data.message}`.slice(-3000));
    if (type === 'test:start') titles.splice(data.nesting, titles.length, data.name);
    const hasEnded = type === 'test:pass' || type === 'test:fail';
    const ownId = idInTitle(textAt(data, 'name'));
    if (ownId && (hasEnded || type === 'test:enqueue')) {
      const stage = hasEnded ? 'ended' : 'found';
      const line: ResultLine = { ...namesOf(file, data.name), ids: [ownId], ...UNFINISHED, stage };
      yield `${JSON.stringify(line)}\n`;
    }
    if (!hasEnded) continue;
    const error = field(data, 'details', 'error');
    const failure = textAt(error, 'failureType');
    const isSuite = field(data, 'details', 'type') === 'suite';
    if (isSuite && !data.skip && (type === 'test:pass' || failure === 'subtestsFailed')) continue;
    // Node reports a file as if it were a test when it has no tests, or fails outside them.
    const isFile = data.nesting === 0 && relative('.', data.name) === file;
    const message = textAt(error, 'cause', 'message') || textAt(error, 'message');
    const isSetUp = failure === 'hookFailed' || failure === 'cancelledByParent' || message.startsWith('Set-up failed');
    const isStuck = message.startsWith('Promise resolution is still pending');
    const failed: Outcome = isFile || isSuite || isStuck ? 'error' : isSetUp ? 'set-up' : 'assertion';
    const id = [...titles.slice(0, data.nesting), data.name].map(idInTitle).findLast(Boolean);
    const result: TestResult = {
      ...namesOf(file, isFile ? '' : data.name),
      ids: id && !isFile ? [id] : [],
      outcome: data.skip || data.todo ? 'skipped' : type === 'test:fail' ? failed : isFile ? 'no test' : 'passed',
      detail: isFile ? (stderr.get(file) ?? message) : message,
    };
    yield `${JSON.stringify(result)}\n`;
  }
}
