import { relative } from 'node:path';
import type { TestEvent } from 'node:test/reporters';
import { field, textAt } from '../../base/json.js';
import { idInTitle } from './naming.js';
import type { ResultLine } from './run-tests.js';
import type { Outcome, TestResult } from './verdict.js';

const UNFINISHED = 'It did not finish.';

const namesOf = (file: string, title: string): Pick<TestResult, 'test' | 'name'> => ({
  test: `${file}::${title}`,
  name: title.replace(/^\[\S+\] */, ''),
});

/** A reporter for `node --test`, which gives one line of JSON for each test. */
export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const said = new Map<string, string>();
  /** The titles of the suites around the present test, by depth. */
  const titles: string[] = [];
  for await (const { type, data } of events) {
    const file = relative('.', textAt(data, 'file'));
    if (type === 'test:stderr') said.set(file, `${said.get(file) ?? ''}${data.message}`.slice(-3000));
    if (type === 'test:start') titles.splice(data.nesting, titles.length, data.name);
    const hasEnded = type === 'test:pass' || type === 'test:fail';
    const own = idInTitle(textAt(data, 'name'));
    if (own && (hasEnded || type === 'test:enqueue')) {
      const stage = hasEnded ? 'ended' : 'found';
      const line: ResultLine = { ...namesOf(file, data.name), ids: [own], outcome: 'error', detail: UNFINISHED, stage };
      yield `${JSON.stringify(line)}\n`;
    }
    if (!hasEnded) continue;
    const error = field(data, 'details', 'error');
    const failure = textAt(error, 'failureType');
    const isSuite = field(data, 'details', 'type') === 'suite';
    if (isSuite && !data.skip && (type === 'test:pass' || failure === 'subtestsFailed')) continue;
    // Node stands a file in for its tests when it has none, or fails outside them.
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
      detail: isFile ? (said.get(file) ?? message) : message,
    };
    yield `${JSON.stringify(result)}\n`;
  }
}
