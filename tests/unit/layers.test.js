import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.js';

/** The folders of `src/` and their subfolders. Each imports only from those listed before it. */
const LAYERS = {
  base: ['text', 'fs', 'process', 'http'],
  input: ['yaml', 'markdown'],
  workflow: ['settings', 'load'],
  engine: ['rules', 'handlers'],
  sandbox: ['machine', 'network', 'bubblewrap'],
  checkout: ['artifacts', 'git'],
  store: ['file', 'memory', 'postgres'],
  runtime: [
    'commands',
    'guard',
    'files',
    'sharing',
    'extensions',
    'facts',
    'children',
    'tracker',
    'views',
    'tools',
    'verify',
  ],
  agents: ['transport', 'tools', 'setup', 'acp', 'claude-code', 'codex', 'pi', 'supervisor'],
  proof: [
    'syntax',
    'change',
    'environment',
    'runners',
    'suite',
    'checks',
    'mutants',
    'report',
    'reproduction',
    'workflow',
  ],
  'scripted-model': [],
  github: [],
  review: ['prompt', 'server', 'page'],
  workers: [],
  scenario: ['load', 'run', 'agent', 'play', 'record', 'update', 'reporters'],
  analysis: ['explorer', 'generate', 'mutation'],
  cases: ['drivers', 'predict', 'execute', 'steps', 'build', 'run', 'explore', 'openapi'],
  tester: ['proposal', 'suite', 'extension', 'telemetry', 'server'],
  sql: ['text', 'db', 'schema', 'syntax', 'knowledge', 'postgres', 'store', 'search', 'workspace', 'verify', 'flow'],
  cli: ['declare', 'views', 'shared', 'doctor', 'suite', 'commands', 'generate'],
  entry: [],
};

const CORE = Object.keys(LAYERS).slice(0, Object.keys(LAYERS).indexOf('runtime') + 1);

/** The folders that may import less than all the folders before them. */
const RESTRICTED = {
  engine: ['workflow'],
  proof: CORE,
  'scripted-model': ['base', 'input'],
  github: CORE,
  review: CORE,
  cases: ['base'],
  tester: [...CORE, 'agents'],
  sql: CORE,
};

/** The files that start a process of Runthrough's or the person's, and never one that runs an agent's code. */
const OTHER_STARTERS = {
  'agents/locate.ts': 'the agent program, for its version',
  'agents/transport/json-lines-process.ts': 'the agent program',
  'base/process/git.ts': 'git',
  'base/process/process-tree.ts': 'the watchdog',
  'base/process/run.ts': 'what its callers give it',
  'cli/shared/page-launcher.ts': 'Runthrough',
  'cli/suite/watch.ts': 'Runthrough',
  'runtime/tracker/notifier.ts': "the person's command for notifications",
  'sandbox/machine/registries.ts': 'package managers, for their settings',
  'tester/server/job.ts': 'git, image builders and the commands of the sidecar',
};

const paths = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((path) => /\.tsx?$/.test(path));
const withoutExtension = (path) => path.replace(/\.[jt]sx?$/, '');
const byModule = new Map(paths.map((path) => [withoutExtension(path), path]));

const FILES = paths.map((path) => {
  const text = readFileSync(join(ROOT, 'src', path), 'utf8');
  const names = [...text.matchAll(/(?:from |import[ (])'([^']+)'/g)].map(([, name]) => name);
  const imports = names.flatMap((name) =>
    name.startsWith('.') ? (byModule.get(withoutExtension(join(dirname(path), name))) ?? []) : [],
  );
  return { path, text, names, imports };
});

/** A file's folder and subfolder, as far as it has them. */
const foldersOf = (path) => path.split('/').slice(0, -1);
const filesIn = (folder) => FILES.filter(({ path }) => path.startsWith(`${folder}/`));
const filesOutside = (...folders) => FILES.filter(({ path }) => !folders.includes(foldersOf(path)[0]));
const matching = (files, pattern) => files.filter(({ text }) => pattern.test(text)).map(({ path }) => path);
const upTo = (list, item) => list.slice(0, list.indexOf(item) + 1);

test('every folder and subfolder has a place in the order, and docs/architecture.md gives the same order', () => {
  const listed = Object.entries(LAYERS).flatMap(([folder, inner]) => [
    folder,
    ...inner.map((sub) => `${folder}/${sub}`),
  ]);
  const present = paths.map(foldersOf).flatMap(([folder, sub]) => [folder, sub && `${folder}/${sub}`]);
  expect(new Set(present.filter(Boolean))).toEqual(new Set(listed));

  const rows = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8').matchAll(/^\| `([\w-]+)\/` \|(.*)/gm);
  const documented = [...rows].map(([, folder, rest]) => [
    folder,
    [...rest.matchAll(/`([\w-]+)\/`/g)].map(([, sub]) => sub),
  ]);
  expect(documented).toEqual(Object.entries(LAYERS));
});

test.each(Object.keys(LAYERS))('%s and its subfolders import only from those before them', (folder) => {
  const allowed = RESTRICTED[folder] ? [...RESTRICTED[folder], folder] : upTo(Object.keys(LAYERS), folder);
  for (const { path, imports } of filesIn(folder)) {
    const [, sub] = foldersOf(path);
    for (const [target, targetSub] of imports.map(foldersOf)) {
      expect(allowed, path).toContain(target);
      if (target === folder && sub && targetSub) expect(upTo(LAYERS[folder], sub), path).toContain(targetSub);
    }
  }
});

test('there is no import cycle, even of types', () => {
  const graph = new Map(FILES.map(({ path, imports }) => [path, imports]));
  const [finished, cycles] = [new Set(), []];
  const visit = (path, trail) => {
    if (trail.includes(path)) cycles.push([...trail.slice(trail.indexOf(path)), path].join(' -> '));
    if (trail.includes(path) || finished.has(path)) return;
    for (const next of graph.get(path)) visit(next, [...trail, path]);
    finished.add(path);
  };
  for (const path of paths) visit(path, []);
  expect(cycles).toEqual([]);
});

test('each export has a doc comment', () => {
  const declaration =
    /(?<!\*\/\n)^export (?:default |async |abstract )*(?:function\*?|const|class|interface|type) (\w+)/gm;
  const bare = FILES.flatMap(({ path, text }) =>
    [...text.matchAll(declaration)]
      // Only the first of a function's overloads has the comment.
      .filter((match) => !text.slice(0, match.index).includes(`export function ${match[1]}`))
      .map(([, name]) => `${path}: ${name}`),
  );
  expect(bare).toEqual([]);
});

test('a type name is exported from one file only', () => {
  const names = FILES.flatMap(({ text }) =>
    [...text.matchAll(/^export (?:abstract )?(?:class|interface|type) (\w+)/gm)].map(([, name]) => name),
  );
  // Users import one of these from `runthrough` and the other from `runthrough/cases`.
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual(['Exploration']);
});

test('the engine has no I/O, no clock and no randomness', () => {
  for (const { path, text, names, imports } of filesIn('engine')) {
    expect(imports, path).toHaveLength(names.length);
    for (const name of imports)
      expect(name, path).toMatch(/^engine\/|^workflow\/(workflow|children|condition|inputs|privacy|sandbox)\.ts$/);
    expect(text, path).not.toMatch(/Date\.now|new Date|Math\.random|process\.\w|\bawait\b/);
  }
});

test("only the runtime reaches a run's storage and cached state", () => {
  expect(matching(filesOutside('runtime'), /\.storage\b|\bRunStorage\b|\bRunCache\b/)).toEqual([]);
});

test('only the command line prints', () => {
  expect(matching(filesOutside('cli', 'entry'), /console\.|process\.std(out|err)/)).toEqual([]);
});

test("the case language's drivers share no logic with its predictions", () => {
  const valueImports = ({ path, text }) =>
    [...text.matchAll(/^import (?!type)[^;]*? from '(\.[^']+)';/gm)].map(([, name]) => join(dirname(path), name));
  for (const file of filesIn('cases/drivers')) {
    for (const name of valueImports(file))
      expect(name, file.path).toMatch(/^base|drivers|^cases.(errors|model|call-site|values)\.js$/);
  }
  for (const file of ['predict', 'steps', 'build'].flatMap((folder) => filesIn(`cases/${folder}`))) {
    for (const name of valueImports(file)) expect(name, file.path).not.toMatch(/store|memory|staging-area/);
  }
});

test("only an Executor starts a process that may run an agent's code", () => {
  const starters = matching(
    FILES,
    /\brunProcess\(|^import (?!type).*'node:child_process'|import\('node:child_process'\)/m,
  );
  expect(Object.fromEntries(starters.map((path) => [path, OTHER_STARTERS[path] ?? 'an Executor']))).toEqual({
    ...OTHER_STARTERS,
    'sandbox/bubblewrap/executor.ts': 'an Executor',
    'sandbox/direct.ts': 'an Executor',
  });
});
