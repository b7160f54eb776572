import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { displayPath } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { discoverScenarios, type FoundScenario, manifestsUnder } from '../../scenario/load/discover.js';
import { inShard } from '../../scenario/load/shard.js';
import type { ScenarioResult } from '../../scenario/play/play-scenario.js';
import { playSuite } from '../../scenario/play/suite.js';
import { type Annotation, annotationsOf } from '../../scenario/reporters/annotations.js';
import { coverageOf, tally } from '../../scenario/reporters/coverage.js';
import type { StepObserver } from '../../scenario/run/step-runner.js';
import { EXIT, type Invocation, type OptionsOf } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { withAnnotations } from '../shared/annotations.js';
import { agentWords, requireFittingFlags, wantsMutation } from '../suite/options.js';
import { writeReports } from '../suite/reports.js';
import { coverageLines } from '../views/metrics.js';
import { listingLines, resultLines, suiteHeading } from '../views/results.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';

/** Runs, lists or watches the scenarios under some paths. */
export async function test(invocation: Invocation<'test'>): Promise<number> {
  const { args, options, out } = invocation;
  const paths = args[0].length > 0 ? args[0] : ['.'];
  requireFittingFlags(options);
  if (options.watch) return (await import('../suite/watch.js')).watch(paths, options, out);
  if (!options.list) return withAnnotations(invocation, (annotations) => testOnce(paths, invocation, annotations));
  const scenarios = inShard(chosen(paths, options.filter), options.shard);
  out.data({ scenarios });
  out.say(listingLines(scenarios));
  return EXIT.done;
}

async function testOnce(
  paths: string[],
  { args, options, out }: Invocation<'test'>,
  annotations: Annotation[],
): Promise<number> {
  const all =
    options.filter === undefined ? manifestsUnder(paths) : chosen(paths, options.filter).map(({ file }) => file);
  // Any scenario may be the one that kills a mutant, so then it is the mutants that are dealt out.
  const files = wantsMutation(options) ? all : inShard(all, options.shard);
  const updated = options.update ? await (await import('../suite/update.js')).update(files, out) : undefined;
  const results = await play(files, options, out);
  const counts = summarize(results, files.length, options, out);
  annotations.push(...annotationsOf(results));

  const runReports = results.flatMap(({ report }) => report ?? []);
  const reach = options.coverage || options.html !== undefined ? await coverageOf(runReports) : [];
  const coverage = options.coverage ? tally(reach) : undefined;
  if (coverage) out.say(coverageLines(coverage));
  for (const goal of coverage?.missing ?? [])
    annotations.push({ ...goal, level: 'notice', title: 'No scenario reaches', message: goal.what });

  const mayMutate = wantsMutation(options) && counts.failed === 0;
  if (wantsMutation(options) && !mayMutate)
    out.warn(['No mutant was tried: a scenario that fails already would seem to kill them all.']);
  const { isTooLow, ...measured } = mayMutate
    ? await (await import('../suite/mutation.js')).measure(results, args[0], options, out)
    : NOT_MEASURED;
  for (const one of measured.mutation?.survivors ?? [])
    annotations.push({
      ...one,
      level: isTooLow ? 'error' : 'warning',
      title: 'A mutant survives',
      message: one.meaning,
    });

  writeReports({ results, coverage: reach, mutation: measured.mutation }, options, out);
  out.data({
    ...counts,
    scenarios: results.map(({ report: _, ...result }) => result),
    ...updated,
    coverage,
    ...measured,
  });
  if (results.some(({ failure }) => failure?.kind === 'invalid_workflow')) return EXIT.usage;
  return counts.failed > 0 || results.length < files.length || isTooLow ? EXIT.failed : EXIT.done;
}

const NOT_MEASURED = { isTooLow: false, mutation: undefined };

async function play(files: string[], options: OptionsOf<'test'>, out: Output): Promise<ScenarioResult[]> {
  const { keep, verbose, agent, agentPath, coverage, junit, html } = options;
  const watch: StepObserver | undefined = verbose ? (result, step) => out.say(stepLines(result, step)) : undefined;
  const account = coverage || wantsMutation(options) || (junit ?? html) !== undefined;
  const played = options.live
    ? (await import('../suite/live.js')).playLiveSuite(files, options, out)
    : playSuite(files, { keep, watch, agent, agentPath, account });
  const results: ScenarioResult[] = [];
  const reported = new Set<string | undefined>();
  for await (const result of played) {
    out.say([...suiteHeading(result.file, results.at(-1)?.file), ...resultLines(result, reported.has(result.message))]);
    results.push(result);
    reported.add(result.message);
    if (options.bail && result.status === 'failed') break;
    if (!options.live) out.progress(`Playing: ${results.length} of ${files.length} scenarios`);
  }
  return results;
}

function summarize(
  results: ScenarioResult[],
  planned: number,
  options: OptionsOf<'test'>,
  out: Output,
): Record<ScenarioResult['status'], number> {
  const failures = results.filter(({ status }) => status === 'failed');
  const skipped = results.filter(({ status }) => status === 'skipped').length;
  const [passed, failed] = [results.length - failures.length - skipped, failures.length];
  const first = failures.find(({ walk }) => walk.length > 0);
  if (first && !options.verbose) {
    const words = ['test', displayPath(dirname(first.file)), ...agentWords(options), '--verbose', '--keep'];
    out.say(suggestions('To look closer', [[words, '']]));
  }
  const rest = [`${skipped} skipped`, `${planned - results.length} not played`].filter((part) => !part.startsWith('0'));
  const line = [`${passed} passed`, `${failed} failed`, ...rest].join(', ');
  out.say(['', styled(failed > 0 ? 'red' : skipped > 0 ? 'yellow' : 'green', line)]);
  return { passed, failed, skipped };
}

function chosen(paths: string[], filter = ''): FoundScenario[] {
  const all = discoverScenarios(paths);
  const found = all.filter(({ name }) => name.toLowerCase().includes(filter.normalize('NFC').toLowerCase()));
  if (found.length > 0) return found;
  const names = all.map(({ name }) => name);
  throw new RunthroughError('usage', `No scenario has "${filter}" in its name. ${suggest(filter, names)}`);
}
