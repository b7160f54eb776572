import { posix } from 'node:path';
import { textAt, tryParseJson } from '../../base/json.js';
import { exitCodeIn, explainsExit } from './exit-line.js';
import type { RawTestResult, RunnerReport, TestPathContext } from './types.js';

const OUTCOMES = new Map<string, RawTestResult['outcome']>([
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);

/** Reads the events of `go test -json`. Before them comes one line for each module, which gives its folder. */
export async function readGoReport(text: string, context: TestPathContext): Promise<RunnerReport> {
  const tests = new Map<string, RawTestResult>();
  const packages = new Map<string, RawTestResult['outcome'] | undefined>();
  const outputs = new Map<string, string>();
  for (const line of text.split('\n')) {
    const event = tryParseJson(line);
    const [action, name] = [textAt(event, 'Action'), textAt(event, 'Test')];
    const group = textAt(event, 'Package') || textAt(event, 'ImportPath').replace(/(_test)? \[.*/, '');
    const key = `${group} ${name}`;
    const outcome = OUTCOMES.get(action);
    if (action.endsWith('output')) {
      if (!/^\s*(===|---) /.test(textAt(event, 'Output')))
        outputs.set(key, ((outputs.get(key) ?? '') + textAt(event, 'Output')).slice(-4000));
    } else if (name && (outcome || action === 'run') && !name.startsWith('Benchmark')) {
      // A test that starts and never ends has crashed its package.
      tests.set(key, { group, names: name.split('/'), outcome: outcome ?? 'failed' });
    } else if (!name && (outcome || action === 'start')) packages.set(group, outcome);
  }
  const all = [...tests].map(([key, test]) => ({
    ...test,
    output: test.outcome === 'failed' ? outputs.get(key) : undefined,
  }));
  for (const [group, outcome] of packages) {
    if (outcome === 'failed' && !all.some((test) => test.group === group && test.outcome === 'failed'))
      all.push({ group, names: [], outcome, output: outputs.get(`${group} `) });
  }
  const modules = [...text.matchAll(/^module (\S+) (.+)$/gm)].map(([, path = '', dir = '']) => ({
    path,
    dir: context.fromTop(dir),
  }));
  return {
    tests: await withLocations(all, modules, context),
    isComplete: explainsExit(all, exitCodeIn(text)) && ![...packages.values()].includes(undefined),
  };
}

async function withLocations(
  tests: RawTestResult[],
  modules: { path: string; dir: string }[],
  { files }: TestPathContext,
): Promise<RawTestResult[]> {
  const places = new Map<string, Pick<RawTestResult, 'file' | 'line'>>();
  for (const [file, text] of await files.texts(files.matching(/_test\.go$/))) {
    for (const [at, line] of text.split('\n').entries()) {
      const name = /^func (\w+)\(/.exec(line)?.[1];
      if (name) places.set(`${posix.dirname(file)} ${name}`, { file, line: at + 1 });
    }
  }
  const longestFirst = modules.toSorted((a, b) => b.path.length - a.path.length);
  return tests.map((test) => {
    const { path = '', dir = '' } = longestFirst.find((one) => `${test.group}/`.startsWith(`${one.path}/`)) ?? {};
    const folder = posix.join(dir || '.', `.${test.group.slice(path.length)}`);
    return { ...test, ...places.get(`${folder} ${test.names[0]}`) };
  });
}
