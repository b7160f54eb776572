// Keeps the two sides of an acceptance test apart. They meet only on the components' ports.
import { delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isWithin, realTarget } from '../../base/fs/paths.js';
import { RunSandbox } from '../../runtime/guard/run-sandbox.js';
import type { SandboxScope } from '../../runtime/guard/scope.js';
import type { FileRule } from '../../sandbox/types.js';
import type { ComponentRunner } from './components.js';
import type { TestRun } from './run-tests.js';

export class Isolation {
  /** `roots` are the tests' folders, from the project root. `env` is what the gate was given. */
  constructor(
    private readonly scope: SandboxScope,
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
    const given = this.variables('RUNTHROUGH_RUN', 'RUNTHROUGH_ARTIFACTS', 'RUNTHROUGH_BASE', 'RUNTHROUGH_SETTINGS');
    return (kind, network, request) =>
      sandbox.run({ kind, copy, files, ...network }, { ...request, env: { ...given, ...request.env } });
  }

  /** Tests see their own folders, the artifacts and the installed packages, and nothing of the build. */
  forTests(urls: Record<string, string>, ports: number[], python = ''): TestRun['start'] {
    const { root } = this.scope;
    const given = this.variables(
      'RUNTHROUGH_RUN',
      'RUNTHROUGH_ARTIFACTS',
      'RUNTHROUGH_PRIVATE',
      'RUNTHROUGH_BASE',
      'RUNTHROUGH_SETTINGS',
    );
    const own = this.roots.flatMap((tests) => [resolve(root, tests), ...manifestsAbove(root, tests)]);
    const files = [...own, given.RUNTHROUGH_ARTIFACTS ?? '', given.RUNTHROUGH_PRIVATE ?? '']
      .filter((path) => isAbsolute(path) && realTarget(path) === path)
      .map((path): FileRule => ({ path, access: 'read', isFinal: true }));
    // The sandbox shows the toolchains that PATH leads into.
    const PATH = [this.env.PATH, isAbsolute(python) && dirname(python)].filter(Boolean).join(delimiter);
    const sandbox = new RunSandbox(this.scope, { ...this.env, PATH });
    return (request, scratch) =>
      sandbox.run(
        { kind: 'tests', ports, files: [...files, { path: scratch, access: 'write' }] },
        { ...request, env: { ...given, ...urls, ...request.env } },
      );
  }

  private variables(...names: string[]): NodeJS.ProcessEnv {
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
