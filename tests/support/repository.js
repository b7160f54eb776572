import { project, started, worktreeOf } from './project.js';

export const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n';
export const PLAN = { id: 'plan', artifacts_out: ['plan.md'] };
export const BUILD = { id: 'build', writes: ['src/**'], advance: 'auto' };
export const SIGN = { id: 'sign', role: 'none', prerequisites: [{ command_succeeds: 'tests' }], on_changes: 'build' };
/** The tests fail once there is a file `broken`. */
const commands = { tests: ['node', '-e', 'process.exitCode = Number(fs.existsSync("broken"))'] };

/** A run `r` in a worktree. `work` is that worktree, and `onMain` commits files in the main checkout. Null removes one. */
export async function inWorktree(phases = [BUILD, SIGN], { files, ...options } = {}) {
  const run = await started(
    { commands, phases },
    { files: { 'src/a.js': LINES, 'src/b.js': LINES, ...files }, git: true, start: { worktree: true }, ...options },
  );
  const work = worktreeOf(run, 'r');
  return {
    ...run,
    work: { ...work, git: (...args) => run.git('-C', work.root, ...args).trim() },
    onMain(changes) {
      for (const [path, text] of Object.entries(changes)) text === null ? run.git('rm', path) : run.write(path, text);
      run.commit();
    },
    /** Changes the first line, and claims each phase up to the review. */
    async build(text = LINES.replace('one', 'ONE')) {
      work.write('src/a.js', text);
      await run.complete();
      return run.complete();
    },
    changedFiles: async () =>
      [...(await run.runtime.evidence('r')).diff.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path),
  };
}

/** A clone of one branch's checkout, with all of its history. */
export function cloneOf(place, branch) {
  const clone = project();
  clone.git('clone', '--quiet', '--branch', branch, place.root, '.');
  return clone;
}
