import { dirname } from 'node:path';
import { displayPath, withSlashes } from '../../base/fs/paths.js';
import { groupBy } from '../../base/group-by.js';
import { firstLine } from '../../base/text/printable.js';
import { suiteOf } from '../load/discover.js';
import type { ScenarioResult } from '../play/play-scenario.js';
import { type EscapedMarkup, markup } from './markup.js';

const shown = (path: string): string => withSlashes(displayPath(path));

/** JUnit XML with a `testsuite` for each folder. A scenario that could not be played is an `error`, not a `failure`. */
export function toJunit(results: ScenarioResult[]): string {
  const suites = groupBy(results, ({ file }) => suiteOf(file)).map(
    (suite) => markup`  <testsuite name="${shown(suiteOf(suite[0].file))}" ${counts(suite)}>
${testcases(suite)}  </testsuite>
`,
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="runthrough" ${counts(results)}>
${suites}</testsuites>
`.source;
}

function elementOf({ status, failure }: ScenarioResult): 'failure' | 'error' | 'skipped' | undefined {
  if (status !== 'failed') return status === 'skipped' ? status : undefined;
  return failure && 'problems' in failure ? 'error' : 'failure';
}

function counts(results: ScenarioResult[]): EscapedMarkup {
  const count = (element: string): number => results.filter((result) => elementOf(result) === element).length;
  const rest = markup`errors="${count('error')}" skipped="${count('skipped')}" time="${seconds(results)}"`;
  return markup`tests="${results.length}" failures="${count('failure')}" ${rest}`;
}

function seconds(results: ScenarioResult[]): string {
  return results.reduce((sum, { report }) => sum + (report?.seconds ?? 0), 0).toFixed(3);
}

/** Some readers keep only one of the cases that share a class and a name. */
function testcases(suite: ScenarioResult[]): EscapedMarkup[] {
  const duplicates = new Set(groupBy(suite, ({ name }) => name).flatMap((group) => (group.length > 1 ? group : [])));
  return suite.map((one) =>
    testcase(one, duplicates.has(one) ? `${one.name} (${shown(dirname(one.file))})` : one.name),
  );
}

function testcase(result: ScenarioResult, title: string): EscapedMarkup {
  const { file, message = '', failure } = result;
  const about = markup`name="${title}" classname="${shown(suiteOf(file))}" file="${shown(file)}" time="${seconds([result])}"`;
  const element = elementOf(result);
  if (!element) return markup`    <testcase ${about}/>\n`;
  const type = failure && markup` type="${failure.kind}"`;
  return markup`    <testcase ${about}>
      <${element} message="${firstLine(message, 300)}"${type}>${message}</${element}>
    </testcase>
`;
}
