import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { displayPath } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { discoverScenarios, type FoundScenario, manifestsUnder } from '../../scenario/load/discover.js';
import { inShard } from '../../scenario/load/shard.js';
import type { ScenarioResult } from '../../scenario/play/play-scenario.js';
import { playSuite } from '../../scenario/play/suite.js';
import { annotationsOf, type CiAnnotation } from '../../scenario/reporters/annotations.js';
import { coverageOf, tally } from '../../scenario/reporters/coverage.js';
import type { StepObserver } from '../../scenario/run/step-runner.js';
import { EXIT, type Invocation, type OptionsOf } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { withAnnotations } from '../shared/annotations.js';
import { agentArguments, rejectUnusedOptions, wantsMutation } from '../suite/options.js';
import { writeReports } from '../suite/reports.js';
import { coverageLines } from '../views/metrics.js';
import { listingLines, resultLines, suiteHeading } from '../views/results.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';

/** Runs, lists or watches the scenarios under some paths. */
export async function test(invocation: Invocation<'test'>): Promise<number> {
  const { args, options, out } = invocation;
  const paths = args[0].length > 0 ? args[0] : ['.'];
  rejectUnusedOptions(options);
  if (options.watch) return (await import('../suite/watch.js')).watch(paths, options, out);
  if (!options.list) return withAnnotations(invocation, (annotations) => testOnce(paths, invocation, annotations));
  const scenarios = inShard(matching(paths, options.filter), options.shard);
  out.data({ scenarios });
  out.print(listingLines(scenarios));
  return EXIT.done;
}

async function testOnce(
  paths: string[],
  { args, options, out }: Invocation<'test'>,
  annotations: CiAnnotation[],
): Promise<number> {
  const all =
    options.filter === undefined ? manifestsUnder(paths) : matching(paths, options.filter).map(({ file }) => file);
  // Any scenario may be the one that kills a mutant, so under mutation the mutants are sharded, not the scenarios.
  const files = wantsMutation(options) ? all : inShard(all, options.shard);
  const updated = options.update ? await (await import('../suite/update.js')).update(files, out) : undefined;
  const results = await runScenarios(files, options, out);
  const counts = summarize(results, files.length, options, out);
  annotations.push(...annotationsOf(results));

  const runReports = results.flatMap(({ report }) => report ?? []);
  const reach = options.coverage || options.html !== undefined ? await coverageOf(runReports) : [];
  const coverage = options.coverage ? tally(reach) : undefined;
  if (coverage) out.print(coverageLines(coverage));
  for (const goal of coverage?.missing ?? [])
    annotations.push({ ...goal, level: 'notice', title: 'No scenario reaches', message: goal.what });

  const mayMutate = wantsMutation(options) && counts.failed === 0;
  if (wantsMutation(options) && !mayMutate)
    out.warn(['No mutant was tried: a scenario that already fails would appear to kill them all.']);
  const { isTooLow, ...measured } = mayMutate
    ? await (await import('../suite/mutation.js')).runMutation(results, args[0], options, out)
    : NOT_MEASURED;
  const level = isTooLow ? 'error' : 'warning';
  for (const mutant of measured.mutation?.survivors ?? [])
    annotations.push({ ...mutant, level, title: 'A mutant survives', message: mutant.meaning });

  writeReports({ results, coverage: reach, mutation: measured.mutation }, options, out);
  const scenarios = results.map(({ report: _, ...result }) => result);
  out.data({ ...counts, scenarios, ...updated, coverage, ...measured });
  if (results.some(({ failure }) => failure?.kind === 'invalid_workflow')) return EXIT.usage;
  return counts.failed > 0 || results.length < files.length || isTooLow ? EXIT.failed : EXIT.done;
}

const NOT_MEASURED = { isTooLow: false, mutation: undefined };

async function runScenarios(files: string[], options: OptionsOf<'test'>, out: Output): Promise<ScenarioResult[]> {
  const { keep, verbose, agent, agentPath, coverage, junit, html } = options;
  const watch: StepObserver | undefined = verbose ? (result, step) => out.print(stepLines(result, step)) : undefined;
  const account = coverage || wantsMutation(options) || (junit ?? html) !== undefined;
  const pending = options.live
    ? (await import('../suite/live.js')).playLiveSuite(files, options, out)
    : playSuite(files, { keep, watch, agent, agentPath, account });
  const results: ScenarioResult[] = [];
  const reported = new Set<string | undefined>();
  for await (const result of pending) {
    out.print([
      ...suiteHeading(result.file, results.at(-1)?.file),
      ...resultLines(result, reported.has(result.message)),
    ]);
    results.push(result);
    reported.add(result.message);
    if (options.bail && result.status === 'failed') break;
    if (!options.live) out.progress(`Running: ${results.length} of ${files.length} scenarios`);
  }
  return results;
}

/** Prints the totals, and returns them. */
function summarize(results: ScenarioResult[], planned: number, options: OptionsOf<'test'>, out: Output) {
  const failures = results.filter(({ status }) => status === 'failed');
  const skipped = results.filter(({ status }) => status === 'skipped').length;
  const [passed, failed] = [results.length - failures.length - skipped, failures.length];
  const first = failures.find(({ walk }) => walk.length > 0);
  if (first && !options.verbose) {
    const words = ['test', displayPath(dirname(first.file)), ...agentArguments(options), '--verbose', '--keep'];
    out.print(suggestions('To investigate', [[words, '']]));
  }
  const rest = [`${skipped} skipped`, `${planned - results.length} not run`].filter((part) => !part.startsWith('0'));
  const line = [`${passed} passed`, `${failed} failed`, ...rest].join(', ');
  out.print(['', styled(failed > 0 ? 'red' : skipped > 0 ? 'yellow' : 'green', line)]);
  return { passed, failed, skipped };
}

function matching(paths: string[], filter = ''): FoundScenario[] {
  const all = discoverScenarios(paths);
  const found = all.filter(({ name }) => name.toLowerCase().includes(filter.normalize('NFC').toLowerCase()));
  if (found.length > 0) return found;
  const names = all.map(({ name }) => name);
  throw new RunthroughError('usage', `No scenario has "${filter}" in its name. ${suggest(filter, names)}`);
}
