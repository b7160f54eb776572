// The commands that keep a run in step with its repository.
import { displayPath } from '../../../base/fs/paths.js';
import { plural } from '../../../base/text/plural.js';
import type { Cleaned } from '../../../runtime/clean.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, type OutputLine, success, warning } from '../../output.js';
import { openRun, projectRuntime } from '../../shared/open-run.js';
import { reportResult } from '../../shared/report-result.js';
import { uncommittedSettings } from '../../shared/start-warnings.js';

/** Merges the default branch into a run's, and pushes that to its pull request. */
export function sync({ args, out }: Invocation<'sync'>): Promise<number> {
  return out.whileWorking(async (onProgress) => {
    const { runtime, id } = await openRun(args[0], { onProgress });
    const { failures = [], ...result } = await runtime.sync(id);
    out.warn(failures.map(warning));
    const polled =
      result.entries.length > 0 && runtime.handle(id).latest.state.ticket ? await runtime.poll(id) : undefined;
    return reportResult(out, runtime, id, {
      ...result,
      ...polled,
      entries: [...result.entries, ...(polled?.entries ?? [])],
    });
  });
}

/** Moves a run to the present workflow and settings. */
export async function repin({ args, options, out }: Invocation<'repin'>): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const result = await runtime.repin(id, await runtime.personAtTerminal(), options.note);
  const remedy = 'commit it on the default branch, push that if there is a remote, sync, and repin again';
  if (result.outcome === 'accepted') out.warn(uncommittedSettings(runtime.handle(id).latest, remedy).map(warning));
  return reportResult(out, runtime, id, result);
}

/** Cleans up after one finished run, or all of them. It fails only if a run that was named is kept. */
export async function clean({ args: [id], out }: Invocation<'clean'>): Promise<number> {
  const runs = await projectRuntime().clean(id);
  out.data(runs);
  const lines = runs.flatMap(describe);
  out.print(lines.length > 0 ? lines : ['There is nothing to remove.']);
  return id !== undefined && runs[0]?.kept ? EXIT.failed : EXIT.done;
}

function describe({ id, worktree, refs, kept }: Cleaned): OutputLine[] {
  if (kept) return [failure(`${id} was kept. ${kept}`)];
  const removed = [worktree && 'its worktree', refs > 0 && plural(refs, 'snapshot ref')].filter(Boolean);
  const loose = worktree?.hadLooseWork ? ', with a new commit for what was uncommitted' : '';
  const work = worktree ? ` Its work is on ${worktree.branch}${loose}.` : '';
  const ignored = worktree?.ignored ? ` Its ignored files are in ${displayPath(worktree.ignored)}.` : '';
  return removed.length > 0 ? [success(`${id}: removed ${removed.join(' and ')}.${work}${ignored}`)] : [];
}
