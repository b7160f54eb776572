// Bundles src/ into dist/, and writes schemas/ and docs/reference/commands.md.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { saveBytecode } from './bytecode.js';
import { EMPTY_DATABASE, emptyDatabase } from './empty-database.js';
import { root, sourceHash, stamp } from './source-hash.js';

process.chdir(root);
const hash = sourceHash();
const database = await emptyDatabase();
rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
writeFileSync(EMPTY_DATABASE, database);

const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys({ ...dependencies, ...optionalDependencies });
const common = { absWorkingDir: root, bundle: true, external, platform: 'node', target: 'node20' };
await build({
  ...common,
  entryPoints: {
    index: 'src/index.ts',
    cases: 'src/cases/index.ts',
    'proof-extension': 'src/entry/proof-extension.ts',
    tester: 'src/tester/index.ts',
    'tester-extension': 'src/entry/tester-extension.ts',
    sql: 'src/sql/index.ts',
    'sql-extension': 'src/entry/sql-extension.ts',
    'sql-worker': 'src/sql/postgres/pglite-worker.ts',
    'node-reporter': 'src/tester/suite/node-reporter.ts',
    'pi-extension': 'src/entry/pi-extension.ts',
    worker: 'src/entry/worker.ts',
  },
  outdir: 'dist',
  format: 'esm',
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
});

const page = await build({
  absWorkingDir: root,
  entryPoints: { page: 'src/review/page/main.tsx' },
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  metafile: true,
  format: 'esm',
  target: 'es2023',
});
cpSync('src/review/page/icon.svg', 'dist/page/icon.svg');

const telemetry = await build({
  ...common,
  entryPoints: ['src/tester/telemetry/sdk.ts'],
  outfile: 'dist/opentelemetry.cjs',
  format: 'cjs',
  metafile: true,
});

const queue = await build({
  ...common,
  entryPoints: ['src/workers/bullmq.ts'],
  outfile: 'dist/bullmq.cjs',
  format: 'cjs',
  metafile: true,
  // BullMQ loads these only for Redis, and for speed.
  external: [...external, 'ioredis', 'redis', 'msgpackr-extract'],
});

// Pi and opencode each load one of these at every start.
await build({
  ...common,
  entryPoints: { 'pi-guard': 'src/agents/pi/guard-extension.ts', 'opencode-plugin': 'src/entry/opencode-plugin.ts' },
  outdir: 'dist',
  format: 'esm',
});

// One of these starts with each command of an agent's, or is loaded into each test runner of a proof.
const small = (names, more) =>
  build({
    ...common,
    entryPoints: names.map((name) => `src/entry/${name}.ts`),
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    ...more,
  });
await small(['sandbox-bridge', 'shell-client', 'mcp-relay', 'proof-preload']);
// A runner takes the whole module for its reporter.
await small(['proof-node-reporter', 'proof-mocha-reporter'], {
  footer: { js: 'module.exports = module.exports.default;' },
});

// A CommonJS file starts sooner than modules do. Node reads all of a bundle and its bytecode, though, so the commands in
// src/cli/quick-handlers.ts get a second bundle without the others. With one, `status` takes a quarter longer.
const onlyQuickHandlers = {
  name: 'only-quick-handlers',
  setup: ({ onLoad }) =>
    onLoad({ filter: /cli[\\/]handlers\.ts$/ }, () => ({
      contents: "export { QUICK_HANDLERS as HANDLERS } from './quick-handlers.js';",
    })),
};
const cli = {
  ...common,
  entryPoints: ['src/cli/main.ts'],
  format: 'cjs',
  minifyWhitespace: true,
  lineLimit: 120,
  define: { 'import.meta.url': 'ownUrl' },
  banner: {
    js: '(function(require,__filename,importModule){"use strict";const ownUrl=require("node:url").pathToFileURL(__filename).href;',
  },
  footer: { js: '})' },
};
// Every command checks its arguments with zod/mini, and few of the quick ones need the rest of zod.
const onlyZodMini = {
  name: 'only-zod-mini',
  setup: ({ onResolve }) => onResolve({ filter: /^zod$/ }, () => ({ external: true })),
};
// On a shared store, `status` would spend a fifth of its time on finding and compiling the driver's forty files.
const bundledDriver = {
  name: 'bundled-driver',
  setup: ({ onLoad }) =>
    onLoad({ filter: /postgres[\\/]database\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace("lazyRequire<typeof Pg>('pg')", "() => require('pg')"),
      loader: 'ts',
    })),
};
const quick = await build({
  ...cli,
  outfile: 'dist/cli-quick.cjs',
  metafile: true,
  plugins: [onlyQuickHandlers, onlyZodMini, bundledDriver],
  external: [...external.filter((name) => name !== 'zod' && name !== 'pg'), 'pg-native', 'pg-cloudflare'],
});
const { metafile } = await build({
  ...cli,
  outfile: 'dist/cli-full.cjs',
  metafile: true,
  // Most of its commands read a workflow, and these packages load sooner from one file than from their own hundreds.
  external: external.filter((name) => !['ajv', 'ajv-formats', 'yaml', 'zod'].includes(name)),
});
// Code that is loaded from bytecode cannot import, so `bin.cjs` does that for it.
for (const file of ['dist/cli-quick.cjs', 'dist/cli-full.cjs'])
  writeFileSync(file, readFileSync(file, 'utf8').replace(/\bimport\((?=\s*["(])/g, 'importModule('));

const bundled = new Set(
  Object.keys({
    ...metafile.inputs,
    ...quick.metafile.inputs,
    ...page.metafile.inputs,
    ...telemetry.metafile.inputs,
    ...queue.metafile.inputs,
  }).flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const licences = [...bundled].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  // Some packages have their licence only in their README.
  return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(folder, file ?? 'README.md'), 'utf8')}`;
});
writeFileSync('dist/BUNDLED-LICENCES.txt', licences.join('\n\n'));

const generators = join(root, 'dist/generators.js');
await build({
  ...common,
  stdin: {
    contents: ['./json-schemas', './reference', '../quick-handlers']
      .map((name) => `export * from '${name}.js';`)
      .join(''),
    resolveDir: 'src/cli/generate',
  },
  external: [...external, 'commander', './commands/*'],
  outfile: generators,
  format: 'esm',
});
const { commandReference, jsonSchemas, QUICK_HANDLERS } = await import(pathToFileURL(generators).href);
rmSync(generators);
const quickCommands = `QUICK_COMMANDS = ${JSON.stringify(Object.keys(QUICK_HANDLERS))}`;
const bin = readFileSync('src/cli/bin.cjs', 'utf8').replace('QUICK_COMMANDS = []', quickCommands);
writeFileSync('dist/cli.cjs', bin, { mode: 0o755 });
writeFileSync('docs/reference/commands.md', commandReference());
mkdirSync('schemas', { recursive: true });
for (const [name, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(join('schemas', name), `${JSON.stringify(schema, null, 2)}\n`);
}

saveBytecode();
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
writeFileSync(stamp, hash);
