import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { RunthroughError } from '../../base/errors.js';
import { requireOptions } from '../../base/form.js';
import { entryAt, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { tryParseJson } from '../../base/json.js';
import type { ProcessResult } from '../../base/process/run.js';
import { DirectExecutor } from '../../sandbox/direct.js';
import type { ExecRequest } from '../../sandbox/types.js';
import { RUNNERS, type Runner, TEST_FILES } from '../runners.js';
import { idInName } from './naming.js';
import { filesUnder } from './suite-files.js';
import type { TestResult } from './verdict.js';

export interface TestRun {
  /** The tests root. */
  folder: string;
  /** Left out, each runner that has files there. */
  runner?: Runner;
  /** The expectations that a test may be named for. */
  ids?: readonly string[];
  /** Folders in it that are another component's, ending in `/`. */
  except?: readonly string[];
  env?: NodeJS.ProcessEnv;
  python?: string;
  timeoutSeconds?: number;
  /** @internal Starts a runner, which must be able to write to `scratch`. By default it runs with the caller's own rights. */
  start?(request: ExecRequest, scratch: string): Promise<ProcessResult>;
}

/** A runner tells of each test when it finds it, and again when it ends. */
export type ResultLine = TestResult & { stage?: 'found' | 'ended' };

/** Runs the tests under a folder. Throws only if the runner itself is missing. */
export async function runTests(run: TestRun): Promise<TestResult[]> {
  requireOptions(run, {
    folder: 'text',
    runner: 'text?',
    ids: 'list?',
    except: 'list?',
    env: 'unchecked',
    python: 'text?',
    timeoutSeconds: 'unchecked',
    start: 'internal',
  });
  const { folder, runner, except = [] } = run;
  const paths = filesUnder(folder).filter((path) => !except.some((other) => path.startsWith(other)));
  const results: TestResult[] = [];
  for (const one of runner ? [runner] : RUNNERS) {
    const files = paths.filter((path) => TEST_FILES[one].test(path)).map((path) => `./${path}`);
    if (files.length > 0) results.push(...(await runWith(one, files, run)));
  }
  return results;
}

async function runWith(runner: Runner, files: string[], run: TestRun): Promise<TestResult[]> {
  const { folder, ids = [], python = 'python3', timeoutSeconds = 600 } = run;
  const given = run.env ?? process.env;
  const { start = (request) => new DirectExecutor().run(request, { env: given }) } = run;
  const scratch = temporaryFolder('results');
  const file = join(scratch, 'results.jsonl');
  try {
    const { argv, env } = runner === 'cases' ? withNode(file) : withPytest(file, folder, python, given);
    const ended = await start(
      {
        argv: [...argv, ...files],
        cwd: runner === 'pytest' ? apartFromBuild(folder, scratch) : folder,
        env: { ...env, NODE_TEST_CONTEXT: undefined },
        timeoutSeconds,
      },
      scratch,
    );
    const lines = entryAt(file)?.isFile() ? readFileSync(file, 'utf8').split(/\r?\n/) : undefined;
    if (
      !lines &&
      runner === 'pytest' &&
      /could not start|No module named pytest/.test('error' in ended ? ended.error : ended.output)
    ) {
      throw new RunthroughError(
        'usage',
        `pytest cannot be run with "${python}". Install it there, or name another Python.`,
      );
    }
    const results = resultsOf((lines ?? []).flatMap((line) => (tryParseJson(line) as ResultLine | undefined) ?? []));
    for (const result of results) {
      if (runner === 'pytest' && result.ids.length === 0) result.ids = [idInName(result.name, ids) ?? []].flat();
    }
    // One that was cut short, or that fails with no test to show for it, must not pass on the tests that it got to.
    const isSound =
      'exit' in ended &&
      (ended.exit === 0 || (ended.exit === 1 && results.some(({ outcome }) => outcome !== 'passed')));
    if (isSound && (runner !== 'pytest' || lines?.includes('end'))) return results;
    const detail = `${'error' in ended ? `It ${ended.error}.` : `It exited with ${ended.exit}.`}\n${ended.output.slice(-3000)}`;
    return [...results, { test: `${runner}::runner`, name: runner, ids: [], outcome: 'error', detail }];
  } finally {
    removeFolder(scratch);
  }
}

/** A test that was found and never ended is an error. */
function resultsOf(lines: ResultLine[]): TestResult[] {
  const open = new Map<string, TestResult[]>();
  const results: TestResult[] = [];
  for (const { stage, ...result } of lines) {
    if (stage === 'found') open.set(result.test, [...(open.get(result.test) ?? []), result]);
    else if (stage === 'ended') open.get(result.test)?.pop();
    else results.push(result);
  }
  return [...results, ...[...open.values()].flat()];
}

/** Python imports the packages around a package, and those are the implementer's. A copy has empty ones in their place. */
function apartFromBuild(folder: string, scratch: string): string {
  const packages: string[] = [];
  for (let at = folder; at !== dirname(at) && existsSync(join(at, '__init__.py')); at = dirname(at))
    packages.unshift(basename(at));
  if (packages.length === 0) return folder;
  const copy = join(scratch, 'suite', ...packages);
  cpSync(folder, copy, { recursive: true });
  for (let depth = 1; depth < packages.length; depth++)
    writeFileSync(join(scratch, 'suite', ...packages.slice(0, depth), '__init__.py'), '');
  return copy;
}

/** The tests get this copy of the case language, so a project needs none of its own, and cannot put another in its place. */
function withNode(results: string): { argv: string[]; env: NodeJS.ProcessEnv } {
  const own = (name: string): string => pathToFileURL(join(packageRoot(), 'dist', name)).href;
  const module = (source: string): string => `data:text/javascript,${encodeURIComponent(source)}`;
  const hook = `export const resolve = (name, context, next) => next(name === 'runthrough/cases' ? ${JSON.stringify(own('cases.js'))} : name, context);`;
  // A hook costs a thread, which the process that only starts the files can do without.
  const preload = module(
    `import { register } from 'node:module'; if (process.env.NODE_TEST_CONTEXT) register(${JSON.stringify(module(hook))});`,
  );
  const reporter = [`--test-reporter=${own('node-reporter.js')}`, `--test-reporter-destination=${results}`];
  return { argv: [process.execPath, `--import=${preload}`, '--test', '--test-concurrency=1', ...reporter], env: {} };
}

/** Settings and `conftest.py` above the tests root are the implementer's to write, so they are not read. */
function withPytest(
  results: string,
  folder: string,
  python: string,
  env: NodeJS.ProcessEnv,
): { argv: string[]; env: NodeJS.ProcessEnv } {
  const runners = join(packageRoot(), 'runners');
  const settings = existsSync(join(folder, 'pytest.ini')) ? 'pytest.ini' : join(runners, 'pytest.ini');
  return {
    argv: [
      python,
      '-m',
      'pytest',
      '-p',
      'runthrough_pytest',
      '-p',
      'no:cacheprovider',
      '-c',
      settings,
      '--rootdir=.',
      '--confcutdir=.',
      '--tb=short',
    ],
    env: {
      PYTHONPATH: [runners, env.PYTHONPATH].filter(Boolean).join(delimiter),
      PYTHONDONTWRITEBYTECODE: '1',
      RUNTHROUGH_RESULTS: results,
    },
  };
}
