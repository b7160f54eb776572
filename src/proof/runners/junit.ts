import type * as Saxes from 'saxes';
import { lazyRequire } from '../../base/lazy-require.js';
import { hasFailure, type RawTestResult, type RunnerReport, type TestPathContext } from './types.js';

const saxes = lazyRequire<typeof Saxes>('saxes');

/** CTest and GoogleTest tell of a test that did not run in these attributes alone. */
function outcomeOf({ status = '', result = '' }: Record<string, string>): RawTestResult['outcome'] {
  const says = (pattern: RegExp): boolean => pattern.test(status) || pattern.test(result);
  if (says(/^(fail|error)/i)) return 'failed';
  return says(/^(disabled|not.?run|skip|suppressed|ignored|pending|undefined)/i) ? 'skipped' : 'passed';
}

/** Reads JUnit XML, which any other runner can write. */
export function readJunitReport(text: string, { files, fromTop }: TestPathContext): RunnerReport {
  const parser = new (saxes().SaxesParser)();
  const tests: RawTestResult[] = [];
  const suites: Record<string, string>[] = [];
  let [current, isInFailure, isComplete]: [RawTestResult | undefined, boolean, boolean] = [undefined, false, true];
  let [countsFailures, hasRerun] = [false, false];
  const addOutput = (more: string): void => {
    if (current && isInFailure) current.output = `${current.output ?? ''}${more}`.slice(0, 4000);
  };
  parser.on('opentag', ({ name, attributes }) => {
    if (name === 'testsuite') suites.push(attributes);
    if (name.startsWith('testsuite'))
      countsFailures ||= Number(attributes.failures) > 0 || Number(attributes.errors) > 0;
    // Surefire may count a failure of a test that passed when it was run again.
    hasRerun ||= name.startsWith('flaky');
    if (name === 'testcase') {
      const written = attributes.file ?? suites.at(-1)?.file;
      const file = written && [written, fromTop(written)].find((path) => files.has(path));
      const suite = attributes.classname || suites.at(-1)?.name || '';
      const names = [suite, attributes.name ?? ''].filter(Boolean);
      const line = Number(attributes.line) || undefined;
      current = { group: file || suite, names, outcome: outcomeOf(attributes), file: file || undefined, line };
      tests.push(current);
    }
    isInFailure = name === 'failure' || name === 'error';
    if (isInFailure && !current) {
      current = { group: suites.at(-1)?.name ?? '', names: [], outcome: 'failed' };
      tests.push(current);
    }
    if (current && isInFailure) current.outcome = 'failed';
    if (current?.outcome === 'passed' && name === 'skipped') current.outcome = 'skipped';
    addOutput(attributes.message ? `${attributes.message}\n` : '');
  });
  parser.on('text', addOutput);
  parser.on('cdata', addOutput);
  parser.on('closetag', ({ name }) => {
    isInFailure = false;
    if (name === 'testsuite') suites.pop();
    if (name === 'testcase' || name === 'testsuite') current = undefined;
  });
  // Runners write control characters that XML forbids, so only truncation counts as an error.
  parser.on('error', ({ message }) => {
    isComplete &&= !/unclosed|unexpected end|root element/.test(message);
  });
  parser.write(text.trimStart()).close();
  return { tests, isComplete: isComplete && (!countsFailures || hasRerun || hasFailure(tests)) };
}
