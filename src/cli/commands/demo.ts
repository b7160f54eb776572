import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { diffLines } from 'diff';
import { readIfPresent, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { prove } from '../../proof/prove.js';
import { playScenario } from '../../scenario/play/play-scenario.js';
import type { StepAction } from '../../scenario/run/perform-step.js';
import type { StepObserver } from '../../scenario/run/step-runner.js';
import { EXIT, type Invocation } from '../invocation.js';
import { type OutputLine, styled } from '../output.js';
import { proofLines } from '../views/proof.js';
import { stepLines } from '../views/steps.js';
import { suggestions } from '../views/suggestions.js';

const PAUSE_MS = 300;

/** Runs the demo scenario step by step, and then `prove` on the project that it leaves. */
export async function demo({ out }: Invocation<'demo'>): Promise<number> {
  out.print([
    styled('bold', 'An agent skips a failing test, and is sent back'),
    'The git repository, its tests, the proof and the delivery workflow are real.',
    'The agent is a script, so this needs no model and no network.',
    '',
  ]);
  const folder = join(packageRoot(), 'templates/demo');
  const texts = new Map<string, string>();
  const watch: StepObserver = async (result, step) => {
    if (step?.kind === 'command') return;
    const entries = result.entries.filter(({ event }) => !event.startsWith('hook.') && event !== 'phase.skipped');
    out.print([...stepLines({ ...result, entries }, step), ...editLines(join(folder, 'project'), texts, step)]);
    if (process.stdout.isTTY && !out.json) await sleep(PAUSE_MS);
  };
  // The temporary project must leave nothing in the user's cache.
  const cache = temporaryFolder('demo');
  process.env.XDG_CACHE_HOME = cache;
  const { kept, ...result } = await playScenario(folder, { watch, runsCommands: true, keep: true });
  try {
    out.data(result);
    if (result.message !== undefined) {
      out.warn([result.message]);
      return EXIT.failed;
    }
    const heading = styled('bold', 'The same proof with no workflow: runthrough prove');
    if (!out.json) out.print(['', heading, '', ...proofLines(await prove({ root: kept }))]);
  } finally {
    for (const temporary of [cache, kept]) if (temporary) removeFolder(temporary);
  }
  out.print(
    suggestions('Try next', [
      [['prove'], 'in a repository of yours that has a change'],
      [['init', 'blank', 'my-workflow'], 'write a workflow of your own'],
      [['start', 'delivery', 'Add a --quiet flag'], 'take a run through by hand'],
    ]),
  );
  return EXIT.done;
}

/** The diff that a step makes to a project file. `texts` holds the files as earlier steps left them. */
function editLines(project: string, texts: Map<string, string>, step?: StepAction): OutputLine[] {
  if (step?.kind !== 'emit' || step.value.artifact !== undefined) return [];
  const { path = '', fixture = '' } = step.value;
  const before = texts.get(path) ?? readIfPresent(join(project, path))?.toString() ?? '';
  const after = readFileSync(fixture, 'utf8');
  texts.set(path, after);
  return diffLines(before, after).flatMap(({ added, removed, value }) =>
    added || removed ? [styled(added ? 'green' : 'red', `      ${added ? '+' : '-'} ${value.trim()}`)] : [],
  );
}
