// A reporter for node:test that writes the proof's report, and prints nothing.
import { resolve } from 'node:path';
import type { TestEvent } from 'node:test/reporters';
import { field, textAt } from '../base/json.js';
import { describeError, newReport, writeLine } from '../proof/runners/in-process.js';

/** The reporter through which the proof gets the results of `node:test`. */
export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const file = newReport('lines');
  const printed = new Map<string, string>();
  /** The names of the suites around the current test, by depth. */
  const names: string[] = [];
  for await (const { type, data } of events) {
    const path = textAt(data, 'file').replace(/^file:\/\/(.*)/, (_, rest) => decodeURIComponent(rest));
    if (type === 'test:stderr') printed.set(path, `${printed.get(path) ?? ''}${data.message}`.slice(-4000));
    if (type === 'test:start') names.splice(data.nesting, names.length, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const error = field(data, 'details', 'error');
    const isSuite = field(data, 'details', 'type') === 'suite';
    if (isSuite && (type === 'test:pass' || textAt(error, 'failureType') === 'subtestsFailed')) continue;
    // Node reports a file in place of its tests if it has none, or fails outside them.
    const isFile = data.nesting === 0 && resolve(data.name) === path;
    writeLine(file, {
      names: isFile ? [] : [...names.slice(0, data.nesting), data.name],
      outcome:
        data.skip !== undefined || data.todo !== undefined ? 'skipped' : type === 'test:pass' ? 'passed' : 'failed',
      file: path,
      line: isFile ? undefined : data.line,
      output: error ? (isFile && printed.get(path)) || describeError(field(error, 'cause') ?? error) : undefined,
    });
  }
  writeLine(file, { end: true });
}
