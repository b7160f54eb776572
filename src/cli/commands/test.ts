import { dirname } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { displayPath } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { discoverScenarios, type FoundScenario, manifestsUnder } from '../../scenario/load/discover.js';
import { inShard } from '../../scenario/load/shard.js';
import { type Annotation, annotationsOf } from '../../scenario/reporters/annotations.js';
import { coverageOf, tally } from '../../scenario/reporters/coverage.js';
import type { ScenarioResult } from '../../scenario/run/run-scenario.js';
import type { StepObserver } from '../../scenario/run/step-runner.js';
import { playSuite } from '../../scenario/run/suite.js';
import { EXIT, type Flags, type Invocation } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { withAnnotations } from '../shared/annotations.js';
import { agentWords, requireFittingFlags, wantsMutation } from '../suite/flags.js';
import { writeReports } from '../suite/reports.js';
import { coverageLines } from '../views/measures.js';
import { listingLines, resultLines, suiteHeading } from '../views/results.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';

export default async function test(invocation: Invocation): Promise<number> {
  const { args, flags, out } = invocation;
  const paths = args.length > 0 ? args : ['.'];
  requireFittingFlags(flags);
  if (flags.watch) return (await import('../suite/watch.js')).watch(paths, flags, out);
  if (!flags.list) return withAnnotations(invocation, (annotations) => testOnce(paths, invocation, annotations));
  const scenarios = inShard(chosen(paths, flags.filter), flags.shard);
  out.data({ scenarios });
  out.say(listingLines(scenarios));
  return EXIT.done;
}

async function testOnce(paths: string[], { args, flags, out }: Invocation, annotations: Annotation[]): Promise<number> {
  const all = flags.filter === undefined ? manifestsUnder(paths) : chosen(paths, flags.filter).map(({ file }) => file);
  // Any scenario may be the one that kills a mutant, so then it is the mutants that are dealt out.
  const files = wantsMutation(flags) ? all : inShard(all, flags.shard);
  const updated = flags.update ? await (await import('../suite/update.js')).update(files, out) : undefined;
  const results = await play(files, flags, out);
  const counts = summarize(results, files.length, flags, out);
  annotations.push(...annotationsOf(results));

  const accounts = results.flatMap(({ account }) => account ?? []);
  const reach = flags.coverage || flags.html !== undefined ? await coverageOf(accounts) : [];
  const coverage = flags.coverage ? tally(reach) : undefined;
  if (coverage) out.say(coverageLines(coverage));
  for (const goal of coverage?.missing ?? [])
    annotations.push({ ...goal, level: 'notice', title: 'No scenario reaches', message: goal.what });

  const mayMutate = wantsMutation(flags) && counts.failed === 0;
  if (wantsMutation(flags) && !mayMutate)
    out.warn(['No mutant was tried: a scenario that fails already would seem to kill them all.']);
  const { isTooLow, ...measured } = mayMutate
    ? await (await import('../suite/measure.js')).measure(results, args, flags, out)
    : NOT_MEASURED;
  for (const one of measured.mutation?.survivors ?? [])
    annotations.push({
      ...one,
      level: isTooLow ? 'error' : 'warning',
      title: 'A mutant survives',
      message: one.meaning,
    });

  writeReports({ results, coverage: reach, mutation: measured.mutation }, flags, out);
  out.data({
    ...counts,
    scenarios: results.map(({ account: _, ...result }) => result),
    ...updated,
    coverage,
    ...measured,
  });
  if (results.some(({ failure }) => failure?.kind === 'invalid_workflow')) return EXIT.usage;
  return counts.failed > 0 || results.length < files.length || isTooLow ? EXIT.failed : EXIT.done;
}

const NOT_MEASURED = { isTooLow: false, mutation: undefined };

async function play(files: string[], flags: Flags, out: Output): Promise<ScenarioResult[]> {
  const { keep, verbose, agent, agentPath, coverage, junit, html } = flags;
  const watch: StepObserver | undefined = verbose ? (result, step) => out.say(stepLines(result, step)) : undefined;
  const account = coverage || wantsMutation(flags) || (junit ?? html) !== undefined;
  const played = flags.live
    ? (await import('../suite/live.js')).playLiveSuite(files, flags, out)
    : playSuite(files, { keep, watch, agent, agentPath, account });
  const results: ScenarioResult[] = [];
  const reported = new Set<string | undefined>();
  for await (const result of played) {
    out.say([...suiteHeading(result.file, results.at(-1)?.file), ...resultLines(result, reported.has(result.message))]);
    results.push(result);
    reported.add(result.message);
    if (flags.bail && result.status === 'failed') break;
    if (!flags.live) out.progress(`Playing: ${results.length} of ${files.length} scenarios`);
  }
  return results;
}

function summarize(
  results: ScenarioResult[],
  planned: number,
  flags: Flags,
  out: Output,
): Record<ScenarioResult['status'], number> {
  const failures = results.filter(({ status }) => status === 'failed');
  const skipped = results.filter(({ status }) => status === 'skipped').length;
  const [passed, failed] = [results.length - failures.length - skipped, failures.length];
  const first = failures.find(({ walk }) => walk.length > 0);
  if (first && !flags.verbose) {
    const words = ['test', displayPath(dirname(first.file)), ...agentWords(flags), '--verbose', '--keep'];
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
