import { rmSync } from 'node:fs';
import { prove } from '../../../dist/index.js';
import { HAS_CARGO, HAS_GO, HAS_JS_RUNNERS, HAS_PYTEST_3 } from '../../../scripts/programs.js';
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

/** A repository that has these files in its one commit. */
export function repository(files, env = {}) {
  const place = withSandboxIfAny(project(files)).commit();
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
