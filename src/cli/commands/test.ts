import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { shownPath } from '../../base/paths.js';
import { suggest } from '../../input/suggest.js';
import { discoverScenarios, type FoundScenario, manifestsUnder } from '../../scenario/discover.js';
import type { Watcher } from '../../scenario/play.js';
import type { ScenarioResult } from '../../scenario/run.js';
import { playSuite } from '../../scenario/suite.js';
import { EXIT, type Flags, type Invocation } from '../invocation.js';
import { type Line, type Output, styled } from '../output.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';
import { usageInWords } from '../views/usage.js';

const LIVE_FLAGS = ['interactive', 'model', 'maxTurns', 'maxSeconds', 'maxTokens', 'maxCost'] as const;
const AGENT_FLAGS = ['live', 'agent', 'agentPath', ...LIVE_FLAGS] as const;
const spelt = (flag: string): string => `--${flag.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`;

const MARKS = { passed: styled('green', '✓ '), failed: styled('red', '✗ '), skipped: styled('yellow', '- ') };

export default async function test({ args, flags, out }: Invocation): Promise<number> {
  const paths = args.length > 0 ? args : ['.'];
  const { filter, keep, verbose, agent, agentPath } = flags;
  requireFittingFlags(flags);
  if (flags.list) return list(chosen(paths, filter), out);
  const files = filter === undefined ? manifestsUnder(paths) : chosen(paths, filter).map(({ file }) => file);

  const watch: Watcher | undefined = verbose ? (result, step) => out.say(stepLines(result, step)) : undefined;
  const results: ScenarioResult[] = [];
  const reported = new Set<string | undefined>();
  const played = flags.live
    ? (await import('../live-suite.js')).playLiveSuite(files, flags, out)
    : playSuite(files, { keep, watch, agent, agentPath });
  for await (const result of played) {
    out.say(suiteHeading(result.file, results.at(-1)?.file));
    results.push(result);
    out.say(resultLines(result, reported.has(result.message)));
    reported.add(result.message);
  }

  const failures = results.filter(({ status }) => status === 'failed');
  const skipped = results.filter(({ status }) => status === 'skipped').length;
  const [passed, failed] = [results.length - failures.length - skipped, failures.length];
  out.data({ passed, failed, skipped, scenarios: results });
  const first = failures.find(({ walk }) => walk.length > 0);
  if (first && !verbose) {
    const how = AGENT_FLAGS.flatMap((name) => {
      const value = flags[name];
      return value === undefined ? [] : [spelt(name), ...(value === true ? [] : [String(value)])];
    });
    const words = ['test', shownPath(dirname(first.file)), ...how];
    out.say(suggestions('To look closer', [[[...words, '--verbose', '--keep'], '']]));
  }
  const tally = `${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
  out.say(['', styled(failed > 0 ? 'red' : skipped > 0 ? 'yellow' : 'green', tally)]);
  if (failures.some(({ failure }) => failure?.kind === 'invalid_workflow')) return EXIT.usage;
  return failed > 0 || results.length < files.length ? EXIT.failed : EXIT.done;
}

/** A flag that would do nothing is more likely a mistake than a wish. */
function requireFittingFlags({ live, agent, agentPath, ...flags }: Flags): void {
  const idle = live ? undefined : [...LIVE_FLAGS, 'repeat' as const].find((name) => flags[name] !== undefined);
  if (idle) throw new RunthroughError('usage', `${spelt(idle)} is for a real model. Add --live, or leave it out.`);
  if (agentPath !== undefined && agent === undefined && !live) {
    throw new RunthroughError('usage', '--agent-path needs --agent, to say which program that file is.');
  }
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

function resultLines({ name, status, message = '', kept, attempts, usage }: ScenarioResult, isRepeat: boolean): Line[] {
  const report = status !== 'passed' && isRepeat ? 'The same as above.' : message;
  const rate = attempts && usage ? `  ${attempts.passed} of ${attempts.of} passed; ${usageInWords(usage)}` : '';
  return [
    ['  ', MARKS[status], name, rate && styled('dim', rate)],
    ...indented(report),
    ...indented(kept ? `Kept in ${kept}` : ''),
  ];
}

function indented(text: string): string[] {
  return text === '' ? [] : text.split('\n').map((line) => `    ${line}`);
}
