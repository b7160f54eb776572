import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod/mini';
import { checkOptions, INTERNAL, LIST } from '../../base/check-arguments.js';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { tryParseJson } from '../../base/json.js';
import type { ProcessResult } from '../../base/process/run.js';
import { DirectExecutor } from '../../sandbox/direct.js';
import type { ExecRequest } from '../../sandbox/types.js';
import { RUNNERS, type RunnerName, TEST_FILES } from '../runners.js';
import { idInName } from './find-tests.js';
import { filesUnder } from './suite-files.js';
import type { TestResult } from './verdict.js';

/** The options of `runTests`. */
export interface TestRun {
  /** The tests root. */
  folder: string;
  /** Default: each runner that has test files there. */
  runner?: RunnerName;
  /** The expectations that a test may be named for. */
  ids?: readonly string[];
  /** Subfolders to skip because they belong to another component. Each ends in `/`. */
  except?: readonly string[];
  env?: NodeJS.ProcessEnv;
  python?: string;
  timeoutSeconds?: number;
  /** @internal Starts a runner, which must be able to write to `scratch`. By default it runs with the caller's own rights. */
  start?(request: ExecRequest, scratch: string): Promise<ProcessResult>;
}

/** A line of a runner's results file: a result, or a marker that a test was found or has ended. */
export type ResultLine = TestResult & { stage?: 'found' | 'ended' };

type RunnerCommand = Pick<ExecRequest, 'argv' | 'env'>;

/** Runs the tests under a folder. Throws only if the runner itself is missing. */
export async function runTests(run: TestRun): Promise<TestResult[]> {
  checkOptions(
    run,
    {
      folder: z.string(),
      runner: z.string(),
      ids: LIST,
      except: LIST,
      env: z.unknown(),
      python: z.string(),
      timeoutSeconds: z.unknown(),
      start: INTERNAL,
    },
    ['folder'],
  );
  const { folder, runner, except = [] } = run;
  const paths = filesUnder(folder).filter((path) => !except.some((other) => path.startsWith(other)));
  const results: TestResult[] = [];
  for (const one of runner ? [runner] : RUNNERS) {
    const files = paths.filter((path) => TEST_FILES[one].test(path)).map((path) => `./${path}`);
    if (files.length > 0) results.push(...(await runWith(one, files, run)));
  }
  return results;
}

async function runWith(runner: RunnerName, files: string[], run: TestRun): Promise<TestResult[]> {
  const { folder, ids = [], python = 'python3', timeoutSeconds = 600 } = run;
  const given = run.env ?? process.env;
  const { start = (request) => new DirectExecutor().run(request, { env: given }) } = run;
  const scratch = temporaryFolder('results');
  const file = join(scratch, 'results.jsonl');
  try {
    const isPytest = runner === 'pytest';
    const command = isPytest ? pytestCommand(file, folder, python, given) : nodeCommand(file);
    const cwd = isPytest ? withoutParentPackages(folder, scratch) : folder;
    const env = { ...command.env, NODE_TEST_CONTEXT: undefined };
    const ended = await start({ argv: [...command.argv, ...files], cwd, env, timeoutSeconds }, scratch);
    const lines = entryAt(file)?.isFile() ? readFileSync(file, 'utf8').split(/\r?\n/) : undefined;
    const output = 'error' in ended ? ended.error : ended.output;
    if (isPytest && !lines && /could not start|No module named pytest/.test(output)) {
      const remedy = 'Install it there, or name another Python.';
      throw new RunthroughError('usage', `pytest cannot be run with "${python}". ${remedy}`);
    }
    const results = resultsOf((lines ?? []).flatMap((line) => (tryParseJson(line) as ResultLine | undefined) ?? []));
    for (const result of results) {
      if (isPytest && result.ids.length === 0) result.ids = [idInName(result.name, ids) ?? []].flat();
    }
    // A runner that was interrupted, or that failed with no failing test, must not pass on the tests that it did run.
    const isConsistent =
      'exit' in ended &&
      (ended.exit === 0 || (ended.exit === 1 && results.some(({ outcome }) => outcome !== 'passed')));
    if (isConsistent && (!isPytest || lines?.includes('end'))) return results;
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

/** Python imports a package's parents, which are the implementer's code. So it runs in a copy with empty parents. */
function withoutParentPackages(folder: string, scratch: string): string {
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

/** `runthrough/cases` resolves to this package's copy, so a project need not install it and cannot replace it. */
function nodeCommand(results: string): RunnerCommand {
  const own = (name: string): string => pathToFileURL(join(packageRoot(), 'dist', name)).href;
  const module = (source: string): string => `data:text/javascript,${encodeURIComponent(source)}`;
  const hook = `export const resolve = (name, context, next) => next(name === 'runthrough/cases' ? ${JSON.stringify(own('cases.js'))} : name, context);`;
  // A hook costs a thread, so the parent process, which only starts the test files, does not register it.
  const preload = module(
    `import { register } from 'node:module'; if (process.env.NODE_TEST_CONTEXT) register(${JSON.stringify(module(hook))});`,
  );
  const reporter = [`--test-reporter=${own('node-reporter.js')}`, `--test-reporter-destination=${results}`];
  return { argv: [process.execPath, `--import=${preload}`, '--test', '--test-concurrency=1', ...reporter], env: {} };
}

/** Settings and `conftest.py` above the tests root are the implementer's to write, so they are not read. */
function pytestCommand(results: string, folder: string, python: string, env: NodeJS.ProcessEnv): RunnerCommand {
  const runners = join(packageRoot(), 'runners');
  const ini = existsSync(join(folder, 'pytest.ini')) ? 'pytest.ini' : join(runners, 'pytest.ini');
  const plugins = ['-p', 'runthrough_pytest', '-p', 'no:cacheprovider'];
  return {
    argv: [python, '-m', 'pytest', ...plugins, '-c', ini, '--rootdir=.', '--confcutdir=.', '--tb=short'],
    env: {
      PYTHONPATH: [runners, env.PYTHONPATH].filter(Boolean).join(delimiter),
      PYTHONDONTWRITEBYTECODE: '1',
      RUNTHROUGH_RESULTS: results,
    },
  };
}
