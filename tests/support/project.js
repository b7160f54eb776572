import { execFileSync, spawn, spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeEach, onTestFinished, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { hasSandbox } from '../../scripts/has-sandbox.js';
import { ramTmpDir } from '../../src/base/fs/ram-tmpdir.ts';
import { loadWorkflow, playScenario, Runtime } from '../../src/index.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = process.env.TEST_TIER === 'unit' ? 'the-unit-tier-has-no-build' : join(ROOT, 'dist/cli.cjs');
export const OWNER = { name: 'owner' };

const GIT = { 'user.name': 'Test Reviewer', 'user.email': 'reviewer@localhost' };

/** Nothing of this machine but PATH. */
export const ENV = {
  PATH: process.env.PATH,
  XDG_STATE_HOME: process.env.XDG_STATE_HOME,
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: '2',
  ...Object.fromEntries(
    Object.entries(GIT).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ),
};

/** For a file of tests that makes folders by the thousand: they go to memory, where there is such a place. */
export function useQuickFolders() {
  beforeEach(() => void vi.stubEnv('TMPDIR', ramTmpDir()));
}

function filesAt(root) {
  const path = (name) => resolve(root, name);
  return {
    root,
    path,
    read: (name) => readFileSync(path(name), 'utf8'),
    write(name, content) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content));
    },
  };
}

/** A temporary folder with these files, removed after the test. An object is written as YAML. */
export function project(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'test project ')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const { path } = filesAt(root);
  const self = {
    ...filesAt(root),
    /** Lets the project's own scripts import "runthrough". */
    linkPackage() {
      mkdirSync(path('node_modules'), { recursive: true });
      symlinkSync(ROOT, path('node_modules/runthrough'));
    },
    git: (...args) => execFileSync('git', args, { cwd: root, env: ENV, encoding: 'utf8', stdio: 'pipe' }),
    commit() {
      for (const args of [['init'], ['add', '-A'], ['commit', '--allow-empty', '-m', 'Begin']]) self.git(...args);
      return self;
    },
    cli(args, options = {}) {
      const words = typeof args === 'string' ? args.split(' ') : args;
      const env = { ...ENV, ...options.env };
      const { status, signal, stdout, stderr } = spawnSync(process.execPath, [...(options.node ?? []), CLI, ...words], {
        cwd: path(options.cwd ?? '.'),
        env,
        encoding: 'utf8',
        timeout: options.timeout,
      });
      return { status, signal, stdout, stderr, all: stdout + stderr };
    },
    json: (args, options) =>
      JSON.parse(self.cli([...(typeof args === 'string' ? args.split(' ') : args), '--json'], options).stdout),
    /** Starts the command line without waiting for it. */
    spawn(args, options = {}) {
      const words = typeof args === 'string' ? args.split(' ') : args;
      const child = spawn(process.execPath, [...(options.node ?? []), CLI, ...words], {
        cwd: root,
        env: { ...ENV, ...options.env },
      });
      let all = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (all += chunk));
      let stdout = '';
      child.stdout.on('data', (chunk) => (stdout += chunk));
      const done = new Promise((resolve) =>
        child.on('close', (status, signal) => resolve({ status, signal, all, stdout })),
      );
      return Object.assign(done, { child, soFar: () => all });
    },
  };
  for (const [name, content] of Object.entries(files)) self.write(name, content);
  return self;
}

/** Lets a test that runs real commands, and is not about the sandbox, pass on a machine that has none. */
export function withSandboxIfAny(place) {
  if (hasSandbox()) return place;
  const before = existsSync(place.path('runthrough.yaml')) ? parse(place.read('runthrough.yaml')) : {};
  place.write('runthrough.yaml', { ...before, sandbox: 'off' });
  return place;
}

/** The files of a run's worktree, from the project root inside it. */
export function worktreeOf(place, id, options) {
  return filesAt(place.json(['status', id], options).worktree.path);
}

/** A project with a run `r` of this workflow, and short ways to drive it. */
export async function started(workflow, { files, start, git, ...options } = {}) {
  const place = project({ 'workflow.yaml': { schema_version: 1, ...workflow }, 'runthrough.yaml': '', ...files });
  const runsCommands = workflow.commands || workflow.phases.some(({ shell }) => shell);
  if (runsCommands) withSandboxIfAny(place);
  if (git) place.commit();
  const { root } = place;
  const runtime = new Runtime({ root, reviewers: ['owner'], env: ENV, ...options });
  const loaded = await loadWorkflow(root, { root });
  const result = await runtime.start(loaded.workflow, { id: 'r', task: 'A task', by: OWNER, ...start });
  return {
    ...place,
    runtime,
    result,
    complete: () => runtime.execute('r', { kind: 'complete' }),
    review: (kind, more) => runtime.execute('r', { kind, by: OWNER, ...more }),
    status: () => runtime.status('r'),
  };
}

/** The result of one scenario against a workflow, each given as YAML text or as a value. */
export function play(workflow, scenario, files) {
  const written = typeof workflow === 'string' ? `schema_version: 1\n${workflow}` : { schema_version: 1, ...workflow };
  const place = project({ 'workflow.yaml': written, 'scenarios/one/scenario.yaml': scenario, ...files });
  return playScenario(place.path('scenarios/one'));
}
