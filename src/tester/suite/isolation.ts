import { delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isWithin, realTarget } from '../../base/fs/paths.js';
import { RunSandbox } from '../../runtime/guard/run-sandbox.js';
import type { SandboxInput } from '../../runtime/guard/scope.js';
import type { FileRule } from '../../sandbox/types.js';
import type { ComponentRunner } from './components.js';
import type { TestRun } from './run-tests.js';

const SHARED_VARIABLES = ['RUNTHROUGH_RUN', 'RUNTHROUGH_ARTIFACTS', 'RUNTHROUGH_BASE', 'RUNTHROUGH_SETTINGS'];

/** Runs components and their tests in separate sandboxes, so that they meet only on the components' ports. */
export class SuiteIsolation {
  /** `roots` are the tests roots, relative to the project root. `env` is the environment of the gate's command. */
  constructor(
    private readonly scope: SandboxInput,
    private readonly roots: string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Components run in the project or in a copy of it, and see neither the tests nor the datasets. */
  forComponents(copy?: string): ComponentRunner {
    const folders = copy === undefined ? [this.scope.root] : [copy, this.scope.root];
    const files = folders.flatMap((folder) =>
      this.roots.map((tests): FileRule => ({ path: resolve(folder, tests), access: 'hidden', isFinal: true })),
    );
    const sandbox = new RunSandbox(this.scope, this.env);
    const given = this.variables(SHARED_VARIABLES);
    return (kind, network, request) =>
      sandbox.run({ kind, copy, files, ...network }, { ...request, env: { ...given, ...request.env } });
  }

  /** Tests see their own folders, the artifacts and the installed packages, and nothing of the build. */
  forTests(urls: Record<string, string>, ports: number[], python = ''): TestRun['start'] {
    const { root } = this.scope;
    const given = this.variables([...SHARED_VARIABLES, 'RUNTHROUGH_PRIVATE']);
    const suite = this.roots.flatMap((tests) => [resolve(root, tests), ...manifestsAbove(root, tests)]);
    const files = [...suite, given.RUNTHROUGH_ARTIFACTS ?? '', given.RUNTHROUGH_PRIVATE ?? '']
      .filter((path) => isAbsolute(path) && realTarget(path) === path)
      .map((path): FileRule => ({ path, access: 'read', isFinal: true }));
    // The sandbox exposes the toolchains on PATH, so the configured Python is added to it.
    const PATH = [this.env.PATH, isAbsolute(python) && dirname(python)].filter(Boolean).join(delimiter);
    const sandbox = new RunSandbox(this.scope, { ...this.env, PATH });
    return (request, scratch) =>
      sandbox.run(
        { kind: 'tests', ports, files: [...files, { path: scratch, access: 'write' }] },
        { ...request, env: { ...given, ...urls, ...request.env } },
      );
  }

  private variables(names: string[]): NodeJS.ProcessEnv {
    return Object.fromEntries(names.map((name) => [name, this.env[name]]));
  }
}

/** Node learns from the nearest `package.json` whether a test file is a module. */
function manifestsAbove(root: string, tests: string): string[] {
  const files: string[] = [];
  for (let folder = dirname(join(root, tests)); isWithin(root, folder); folder = dirname(folder)) {
    files.push(join(folder, 'package.json'));
    if (relative(root, folder) === '') break;
  }
  return files;
}
