import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { prove } from '../../../dist/index.js';
import { HAS_CARGO, HAS_GO, HAS_JS_RUNNERS, HAS_PYTEST_3 } from '../../../scripts/programs.js';
import { cacheNameOf } from '../../../src/runtime/guard/scope.ts';
import { ENV, project, withSandboxIfAny } from '../project.js';
import { editor, PROJECTS, withRunners } from './projects.js';

export { editor };

const IS_HERE = { 'node:test': true, pytest: HAS_PYTEST_3, 'go test': HAS_GO, 'cargo test': HAS_CARGO };

/** The projects whose runner this machine has. */
export const RUNNERS = PROJECTS.filter(({ runner }) => IS_HERE[runner] ?? HAS_JS_RUNNERS);
export const [NODE] = PROJECTS;
export const runner = (name) => RUNNERS.find((one) => one.runner === name);

/** rustup finds its toolchains through HOME. */
export const PROOF_ENV = {
  ...ENV,
  PATH: withRunners(ENV.PATH),
  HOME: process.env.HOME,
  RUSTUP_HOME: process.env.RUSTUP_HOME,
  npm_config_update_notifier: 'false',
};

const TEST_FILE_ID = randomUUID();

/**
 * Each project has its own cache, so each case would run the same baseline twice and compile Go's standard library.
 * This shares baselines within a test file, and compilers' caches within a language. A baseline's key has its tree and
 * its command, so only cases that begin alike share one, and the first of them runs it.
 */
function shareCaches(root, files) {
  const own = join(ENV.XDG_CACHE_HOME, 'runthrough', cacheNameOf(root, 'proof'));
  const manifest = ['go.mod', 'Cargo.toml'].find((name) => name in files);
  mkdirSync(own, { recursive: true });
  for (const [kind, group] of Object.entries({ baseline: TEST_FILE_ID, ...(manifest && { build: manifest }) })) {
    const shared = join(ENV.XDG_CACHE_HOME, `shared-${kind}`, group);
    mkdirSync(shared, { recursive: true });
    symlinkSync(shared, join(own, kind));
  }
}

/** A repository that has these files in its one commit. */
export function repository(files, env = {}) {
  const place = withSandboxIfAny(project(files)).commit();
  shareCaches(place.root, files);
  const change = (changed) => {
    for (const [path, text] of Object.entries(changed)) {
      if (text === null) rmSync(place.path(path));
      else place.write(path, text);
    }
    return self;
  };
  const self = {
    ...place,
    change,
    prove: (options) => prove({ root: place.root, env: { ...PROOF_ENV, ...env }, mutants: false, ...options }),
    run: (args, more) => place.cli(args, { env: { ...PROOF_ENV, ...env, ...more } }),
  };
  return self;
}

/** A project's files with its bug fixed. */
export const fixed = (given) => ({ ...given, files: { ...given.files, ...editor(given).fix().changed } });

export const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);
