import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.js';

const CORE = ['base', 'input', 'workflow', 'engine', 'sandbox', 'checkout', 'store', 'runtime'];
const MAY_IMPORT = {
  base: [],
  input: ['base'],
  workflow: ['base', 'input'],
  engine: ['workflow'],
  sandbox: ['base', 'input', 'workflow'],
  checkout: ['base', 'input'],
  store: ['base', 'checkout'],
  runtime: CORE,
  proof: CORE,
  entry: ['base', 'sandbox', 'proof'],
  model: ['base', 'input'],
  agents: CORE,
  review: CORE,
  scenario: [...CORE, 'agents', 'model', 'proof'],
  analysis: [...CORE, 'scenario', 'proof'],
  cases: ['base'],
  tester: [...CORE, 'agents'],
  sql: CORE,
  cli: [...CORE, 'sql', 'tester', 'agents', 'review', 'scenario', 'analysis', 'proof'],
};

/** What each of these starts is Runthrough's or the person's. */
const OTHER_STARTERS = {
  'agents/channel.ts': 'the agent program',
  'agents/locate.ts': 'the agent program, for its version',
  'base/git.ts': 'git',
  'base/process-family.ts': 'the watchdog',
  'base/process.ts': 'what its callers give it',
  'cli/suite/watch.ts': 'Runthrough',
  'review/github/pull-request.ts': 'git push',
  'sandbox/machine/registries.ts': 'package managers, for their settings',
  'tester/server/job.ts': 'git, image builders and the commands of the sidecar',
};

const folders = readdirSync(join(ROOT, 'src')).filter((name) => !name.endsWith('.ts'));

function sources(folder) {
  const paths = readdirSync(join(ROOT, 'src', folder), { recursive: true }).filter((path) => /\.tsx?$/.test(path));
  return paths.map((path) => {
    const text = readFileSync(join(ROOT, 'src', folder, path), 'utf8');
    const imports = [...text.matchAll(/(?:from |import[ (])'([^']+)'/g)].map(([, name]) => name);
    return { path: join(folder, path), text, imports };
  });
}

test.each(folders)('%s imports only from the layers below it', (folder) => {
  for (const { path, imports } of sources(folder)) {
    const targets = imports
      .filter((name) => name.startsWith('.'))
      .map((name) => join(path, '..', name).split(/[\\/]/)[0]);
    for (const target of targets) expect([folder, ...MAY_IMPORT[folder]], path).toContain(target);
  }
});

test('the engine has no I/O, no clock and no chance', () => {
  for (const { path, text, imports } of sources('engine')) {
    for (const name of imports)
      expect(name, path).toMatch(
        /^\.\.?\/[\w/-]+(?<!workflow\/.*)\.js$|^(\.\.\/)+workflow\/(workflow|condition|privacy|sandbox)\.js$/,
      );
    expect(text, path).not.toMatch(/Date\.now|new Date|Math\.random|process\.|\bawait\b/);
  }
});

test('only the command line prints', () => {
  for (const { path, text } of folders.filter((folder) => folder !== 'cli' && folder !== 'entry').flatMap(sources)) {
    expect(text, path).not.toMatch(/console\.|process\.std(out|err)/);
  }
});

test("the case language's drivers share no logic with its predictions", () => {
  const files = sources('cases').map(({ path, text }) => ({
    path,
    uses: [...text.matchAll(/^import (?!type)[^;]*? from '(\.[^']+)';/gm)].map(([, name]) => join(path, '..', name)),
  }));
  for (const { path, uses } of files.filter(({ path }) => path.includes('drivers'))) {
    for (const name of uses) expect(name, path).toMatch(/^base|drivers|^cases.(errors|model|place|values)\.js$/);
  }
  for (const { path, uses } of files.filter(({ path }) => /steps|entities|adding/.test(path))) {
    for (const name of uses) expect(name, path).not.toMatch(/store|memory|workspace/);
  }
});

test("only an Executor starts a process that may run an agent's code", () => {
  const starters = folders
    .flatMap(sources)
    .filter(({ text }) =>
      /\brunProcess\(|^import (?!type).*'node:child_process'|import\('node:child_process'\)/m.test(text),
    );
  expect(Object.fromEntries(starters.map(({ path }) => [path, OTHER_STARTERS[path] ?? 'an Executor']))).toEqual({
    ...OTHER_STARTERS,
    'sandbox/bubblewrap/executor.ts': 'an Executor',
    'sandbox/direct.ts': 'an Executor',
  });
});
