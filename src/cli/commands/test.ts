import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { shownPath } from '../../base/paths.js';
import { suggest } from '../../input/suggest.js';
import { discoverScenarios, type FoundScenario, manifestsUnder } from '../../scenario/discover.js';
import type { Watcher } from '../../scenario/play.js';
import type { ScenarioResult } from '../../scenario/run.js';
import { playSuite } from '../../scenario/suite.js';
import { EXIT, type Invocation } from '../invocation.js';
import { type Line, type Output, styled } from '../output.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';

export default async function test({ args, flags, out }: Invocation): Promise<number> {
  const paths = args.length > 0 ? args : ['.'];
  const { filter, keep, verbose } = flags;
  if (flags.list) return list(chosen(paths, filter), out);
  const files = filter === undefined ? manifestsUnder(paths) : chosen(paths, filter).map(({ file }) => file);

  const watch: Watcher | undefined = verbose ? (result, step) => out.say(stepLines(result, step)) : undefined;
  const results: ScenarioResult[] = [];
  const reported = new Set<string | undefined>();
  for await (const result of playSuite(files, { keep, watch })) {
    out.say(suiteHeading(result.file, results.at(-1)?.file));
    results.push(result);
    out.say(resultLines(result, reported.has(result.message)));
    reported.add(result.message);
  }

  const failures = results.filter(({ status }) => status === 'failed');
  const [passed, failed] = [results.length - failures.length, failures.length];
  out.data({ passed, failed, skipped: 0, scenarios: results });
  const played = failures.find(({ walk }) => walk.length > 0);
  if (played && !verbose) {
    out.say(suggestions('To look closer', [[['test', shownPath(dirname(played.file)), '--verbose', '--keep'], '']]));
  }
  out.say(['', styled(failed > 0 ? 'red' : 'green', `${passed} passed, ${failed} failed`)]);
  if (failures.some(({ failure }) => failure?.kind === 'invalid_workflow')) return EXIT.usage;
  return failed > 0 ? EXIT.failed : EXIT.done;
}

function chosen(paths: string[], filter = ''): FoundScenario[] {
  const all = discoverScenarios(paths);
  const found = all.filter(({ name }) => name.toLowerCase().includes(filter.normalize('NFC').toLowerCase()));
  if (found.length > 0) return found;
  const names = all.map(({ name }) => name);
  throw new RunthroughError('usage', `No scenario has "${filter}" in its name. ${suggest(filter, names)}`);
}

function list(scenarios: FoundScenario[], out: Output): number {
  out.data({ scenarios });
  out.say(
    scenarios.flatMap(({ name, file, description, requirement }, index): Line[] => [
      ...suiteHeading(file, scenarios[index - 1]?.file),
      ['  ', styled('bold', name)],
      ...indented(description ?? ''),
      ...indented(requirement ? `Requirement: ${requirement}` : '').map((line) => styled('dim', line)),
    ]),
  );
  return EXIT.done;
}

function suiteHeading(file: string, previous: string | undefined): Line[] {
  const suite = dirname(dirname(file));
  return previous !== undefined && dirname(dirname(previous)) === suite ? [] : [styled('dim', shownPath(suite))];
}

function resultLines({ name, status, message = '', kept }: ScenarioResult, isRepeat: boolean): Line[] {
  const report = status === 'failed' && isRepeat ? 'The same as above.' : message;
  return [
    ['  ', status === 'passed' ? styled('green', '✓ ') : styled('red', '✗ '), name],
    ...indented(report),
    ...indented(kept ? `Kept in ${kept}` : ''),
  ];
}

function indented(text: string): string[] {
  return text === '' ? [] : text.split('\n').map((line) => `    ${line}`);
}
