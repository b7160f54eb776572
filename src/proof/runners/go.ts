// The events of `go test -json`, after a line for each module that gives its folder.
import { posix } from 'node:path';
import { textAt, tryParseJson } from '../../base/json.js';
import type { ReportContext, RunnerReport, TestIdentity } from './types.js';

const OUTCOMES: Record<string, TestIdentity['outcome'] | undefined> = {
  pass: 'passed',
  fail: 'failed',
  skip: 'skipped',
};

export async function readGoReport(text: string, context: ReportContext): Promise<RunnerReport> {
  const tests = new Map<string, TestIdentity>();
  const packages = new Map<string, TestIdentity['outcome'] | undefined>();
  const outputs = new Map<string, string>();
  for (const event of text.split('\n').map(tryParseJson)) {
    const [action, name] = [textAt(event, 'Action'), textAt(event, 'Test')];
    const group = textAt(event, 'Package') || textAt(event, 'ImportPath').replace(/(_test)? \[.*/, '');
    const key = `${group} ${name}`;
    const outcome = OUTCOMES[action];
    if (action.endsWith('output')) {
      if (!/^\s*(===|---) /.test(textAt(event, 'Output')))
        outputs.set(key, ((outputs.get(key) ?? '') + textAt(event, 'Output')).slice(-4000));
    } else if (name && (outcome || action === 'run') && !name.startsWith('Benchmark')) {
      // One that starts and never ends has crashed its package.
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
    tests: await located(all, modules, context),
    isComplete: /^exit \d+$/m.test(text) && ![...packages.values()].includes(undefined),
  };
}

async function located(
  tests: TestIdentity[],
  modules: { path: string; dir: string }[],
  { files }: ReportContext,
): Promise<TestIdentity[]> {
  const places = new Map<string, Pick<TestIdentity, 'file' | 'line'>>();
  for (const [file, text] of await files.texts(files.matching(/_test\.go$/))) {
    for (const [at, line] of text.split('\n').entries()) {
      const name = /^func (\w+)\(/.exec(line)?.[1];
      if (name) places.set(`${posix.dirname(file)} ${name}`, { file, line: at + 1 });
    }
  }
  return tests.map((test) => {
    const { path = '', dir = '' } =
      modules
        .sort((a, b) => b.path.length - a.path.length)
        .find((one) => `${test.group}/`.startsWith(`${one.path}/`)) ?? {};
    return {
      ...test,
      ...places.get(`${posix.join(dir || '.', `.${test.group.slice(path.length)}`)} ${test.names[0]}`),
    };
  });
}
