import { expect } from 'vitest';
import { ticketTracker } from '../../src/github/index.ts';
import { Runtime } from '../../src/index.ts';
import { github } from './github.js';
import { ENV, project, withSandboxIfAny } from './project.js';

export const PLAN = { id: 'plan', artifacts_out: ['plan.md'] };
export const BUILD = { id: 'build', writes: ['src/**'], prerequisites: [{ command_succeeds: 'tests' }] };
const commands = { tests: ['node', '-e', 'process.exitCode = process.env.GITHUB_TOKEN ? 1 : 0'] };

/** Does what the command of that name does, with a Runtime that remembers no more than a new process would. */
async function inProcess({ root }, env, kind, options) {
  const runtime = new Runtime({ root, env: { ...ENV, ...env }, ticketTracker });
  const by = { name: 'Test Reviewer', atTerminal: true };
  const command = { kind: kind.replace('-', '_'), ...options, ...(kind !== 'complete' && { by }) };
  const result = await (kind === 'advance' ? runtime.advance('r') : runtime.execute('r', command));
  return { ...result, ...(await runtime.status('r')) };
}

/**
 * A run `r` of the issue, started through the command line, in a repository whose origin is on disk. With `spawns`, each
 * `act` goes that way too.
 */
export async function tracked(phases, { flags = [], spawns = false, files, ...issue } = {}) {
  const origin = project();
  origin.git('init', '--bare', '--initial-branch', 'trunk');
  const hub = await github({ ...issue, origin });
  const place = project({
    'workflow.yaml': { schema_version: 1, name: 'flow', commands, phases },
    'runthrough.yaml': { reviewers: ['Lead'] },
    ...files,
  });
  withSandboxIfAny(place).commit();
  place.git('branch', '--move', 'trunk');
  place.git('remote', 'add', 'origin', origin.root);
  place.git('push', '--quiet', 'origin', 'trunk');
  const cli = (words, env) => place.spawn(words, { env: { ...hub.env, ...env } });
  const json = async (words) => JSON.parse((await cli(`${words} --json`)).stdout);
  const act = (kind, options = {}) =>
    spawns
      ? json([kind, ...Object.entries(options).map(([name, value]) => `--${name}=${value}`)].join(' '))
      : inProcess(place, hub.env, kind, options);
  expect((await cli(['start', '.', '--issue', 'acme/shop#12', '--id', 'r', ...flags])).status).toBe(0);
  const { worktree } = await new Runtime({ root: place.root }).status('r');
  const top = worktree ? `${worktree.path}/` : '';
  const submit = (path, text) => place.write(top + path, text) ?? act('complete');
  return { ...place, hub, origin, cli, json, act, submit, top: worktree?.path };
}

/** Commits files to a branch of a bare repository, as a colleague would. Null removes one. */
export function pushTo(origin, files, branch = 'trunk') {
  const clone = project();
  clone.git('clone', '--quiet', '--branch', branch, origin.root, '.');
  for (const [path, text] of Object.entries(files)) text === null ? clone.git('rm', path) : clone.write(path, text);
  clone.commit().git('push', '--quiet');
}
