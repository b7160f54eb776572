import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageRoot } from '../../base/package-root.js';
import { playScenario } from '../../scenario/play-scenario.js';
import type { Watcher } from '../../scenario/play-steps.js';
import { EXIT, type Invocation } from '../invocation.js';
import { styled } from '../output.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';

const PAUSE_MS = 200;

export default async function demo({ out }: Invocation): Promise<number> {
  out.say([
    styled('bold', 'The delivery workflow, from ticket to completion'),
    'The engine, its gates and its ledger are real. The agent, the reviewer, the tracker and the',
    "results of the project's tests are played from a scenario, so this needs no model and no network.",
    '',
  ]);
  const watch: Watcher = async (result, step) => {
    out.say(stepLines(result, step));
    if (process.stdout.isTTY && !out.json) await sleep(PAUSE_MS);
  };
  const result = await playScenario(join(packageRoot(), 'workflows/delivery/scenarios/tour'), { watch });
  out.data(result);
  if (result.message !== undefined) {
    out.warn([result.message]);
    return EXIT.failed;
  }
  out.say(
    suggestions('Try next', [
      [['test', 'delivery'], 'play all of its scenarios'],
      [['init', 'blank', 'my-workflow'], 'write a workflow of your own'],
      [['start', 'delivery', 'Add a --quiet flag'], 'take a run through by hand'],
    ]),
  );
  return EXIT.done;
}
