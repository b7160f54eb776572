// Bundles src/ into dist/, split so that each command loads only what it needs, and writes schemas/.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { root, sourceHash, stamp } from './source-hash.js';

process.chdir(root);
const hash = sourceHash();
rmSync('dist', { recursive: true, force: true });

const common = {
  absWorkingDir: root,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  // The bundled CommonJS packages call require() for Node's own modules.
  banner: { js: "import{createRequire as __require_}from'node:module';const require=__require_(import.meta.url);" },
};
const { metafile } = await build({
  ...common,
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  metafile: true,
});
chmodSync('dist/cli.js', 0o755);

const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [...new Set(bundled)].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return `${name} ${version} (${license})\n\n${licence ? readFileSync(join(folder, licence), 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join('\n\n'));

const generator = join(root, 'dist/json-schemas.js');
await build({ ...common, entryPoints: ['src/cli/json-schemas.ts'], outfile: generator });
const { jsonSchemas } = await import(pathToFileURL(generator).href);
rmSync(generator);
mkdirSync('schemas', { recursive: true });
for (const [name, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(join('schemas', name), `${JSON.stringify(schema, null, 2)}\n`);
}

execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: ['ignore', 2, 2] });
writeFileSync(stamp, hash);
