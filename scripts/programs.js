// The programs of this machine that some tests need. Those tests are left out where one is missing.

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { hasSandbox } from './has-sandbox.js';
import { POSTGRES_BIN } from './postgres.js';

/** A Python that has pytest, Debian's first. */
export const PYTHON = ['/usr/bin/python3', 'python3'].find(
  (python) => spawnSync(python, ['-c', 'import pytest']).status === 0,
);

/** Debian's own script, since the one on PATH changes user and folders. */
export const RABBITMQ = ['/usr/lib/rabbitmq/bin/rabbitmq-server'].find(existsSync);

export const HAS_IMAGE_TOOLS = ['buildah', 'docker-registry'].every(
  (program) => spawnSync(program, ['--version']).status === 0,
);

export const HAS_ACTIONLINT = spawnSync('actionlint', ['--version']).status === 0;

export const HAS_SANDBOX = hasSandbox();

export const HAS_CARGO = spawnSync('cargo', ['--version']).status === 0;

export const HAS_LFS = spawnSync('git-lfs', ['version']).status === 0;

export const HAS_GO = spawnSync('go', ['version']).status === 0;

export const HAS_PYTEST_3 = spawnSync('pytest-3', ['--version']).status === 0;

export const HAS_JS_RUNNERS = existsSync(new URL('../tests/runners/node_modules/.bin/jest', import.meta.url));

export const HAS_REST_SERVERS = existsSync(new URL('../tests/services/node_modules/json-server', import.meta.url));

export const SHELLS = ['bash', 'zsh', 'fish'].filter((shell) => spawnSync(shell, ['--version']).status === 0);

export function missingPrograms() {
  const found = {
    'a working bubblewrap': HAS_SANDBOX,
    cargo: HAS_CARGO,
    go: HAS_GO,
    'git-lfs': HAS_LFS,
    pytest: PYTHON,
    "Debian's pytest-3": HAS_PYTEST_3,
    'jest, vitest and mocha (npm ci --prefix tests/runners)': HAS_JS_RUNNERS,
    'json-server, LoopBack and express-pouchdb (npm ci --prefix tests/services)': HAS_REST_SERVERS,
    'bash, zsh and fish': SHELLS.length === 3,
    "PostgreSQL's server programs (or their folder in POSTGRES_BIN)": POSTGRES_BIN,
    actionlint: HAS_ACTIONLINT,
    "Debian's rabbitmq-server": RABBITMQ,
    'buildah and docker-registry': HAS_IMAGE_TOOLS,
  };
  return Object.keys(found).filter((name) => !found[name]);
}
