import { AgentFailure } from '../../agents/types.js';
import { RunthroughError } from '../../base/errors.js';
import { projectRoot } from '../../base/fs/paths.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import { personAtTerminal } from '../../checkout/git/git-user.js';
import type { LiveOptions } from '../../scenario/agent/live.js';
import { describeScenario } from '../../scenario/load/discover.js';
import { openManifest } from '../../scenario/load/load.js';
import { playScenario, type ScenarioResult } from '../../scenario/play/play-scenario.js';
import { RUN } from '../../scenario/scenario.js';
import type { OptionsOf } from '../invocation.js';
import type { Output } from '../output.js';
import { abortOnSignal, hasTerminal, supervisorOptions, terminalReviewer } from '../shared/supervision.js';
import { ActivityPrinter } from '../views/activity.js';

/** Gives each scenario's task to the user's own agent, as many times as asked, one after another. */
export async function* playLiveSuite(
  files: string[],
  options: OptionsOf<'test'>,
  out: Output,
): AsyncGenerator<ScenarioResult> {
  const { repeat = 1, interactive, verbose, keep } = options;
  if (interactive && !hasTerminal(out)) {
    throw new RunthroughError('usage', '--interactive needs a terminal. Leave it out to take the recommended options.');
  }
  const root = projectRoot('.');
  const by = await personAtTerminal(root);
  const activity = new ActivityPrinter(out, RUN);
  const live: LiveOptions = {
    ...supervisorOptions(root, options),
    signal: abortOnSignal(),
    reviewer: interactive ? (runtime) => activity.holdDuring(terminalReviewer(runtime, by, out)) : undefined,
    emit: interactive || verbose ? (event, runtime) => activity.show(event, runtime) : undefined,
  };
  for (const file of files) {
    const attempts: ScenarioResult[] = [];
    try {
      while (attempts.length < repeat && !live.signal?.aborted) attempts.push(await playScenario(file, { live, keep }));
    } catch (error) {
      if (!(error instanceof AgentFailure && error.kind === 'setup')) throw error;
      yield { ...describeScenario(file, openManifest(file)), status: 'skipped', message: error.message, walk: [] };
      continue;
    }
    await activity.flush();
    const result = attempts.find(({ status }) => status === 'failed') ?? attempts[0];
    if (!result) return;
    const passed = attempts.filter(({ status }) => status === 'passed').length;
    const usage = attempts.reduce((sum: Usage, one) => addUsage(sum, one.usage ?? NO_USAGE), NO_USAGE);
    const reports = attempts.flatMap(({ message }, index) =>
      message ? [`${repeat > 1 ? `Attempt ${index + 1}: ` : ''}${message}`] : [],
    );
    yield {
      ...result,
      message: reports.join('\n') || undefined,
      usage,
      attempts: { passed, of: attempts.length, rate: passed / attempts.length },
    };
  }
}
