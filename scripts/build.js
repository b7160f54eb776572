// Bundles src/ into dist/, and writes schemas/.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { root, sourceHash, stamp } from './source-hash.js';

process.chdir(root);
const hash = sourceHash();
rmSync('dist', { recursive: true, force: true });

const external = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies);
const common = { absWorkingDir: root, bundle: true, external, platform: 'node', target: 'node20' };
await build({
  ...common,
  entryPoints: {
    index: 'src/index.ts',
    'pi-extension': 'src/pi-extension.ts',
    'suite-worker': 'src/scenario/suite-worker.ts',
    schemas: 'src/cli/json-schemas.ts',
  },
  outdir: 'dist',
  format: 'esm',
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
});

// Pi loads this at every start.
await build({ ...common, entryPoints: ['src/agents/pi-guard.ts'], outfile: 'dist/pi-guard.js', format: 'esm' });

// One CommonJS file starts sooner than modules do, and each command's code and packages still load on demand.
await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/cli.cjs',
  format: 'cjs',
  footer: { js: `/* This file includes commander:\n\n${readFileSync('node_modules/commander/LICENSE', 'utf8')}*/` },
  minifyWhitespace: true,
  lineLimit: 120,
  define: { 'import.meta.url': 'ownUrl' },
  banner: { js: '"use strict";const ownUrl=require("node:url").pathToFileURL(__filename).href;' },
});
chmodSync('dist/cli.cjs', 0o755);

const { jsonSchemas } = await import(pathToFileURL('dist/schemas.js').href);
rmSync('dist/schemas.js');
mkdirSync('schemas', { recursive: true });
for (const [name, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(join('schemas', name), `${JSON.stringify(schema, null, 2)}\n`);
}

execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
writeFileSync(stamp, hash);
