import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const ENGINE = ['engine/decide', 'engine/state', 'store/ledger', 'store/memory/memory-store'];

/** Modules that the package does not export. By default, the engine and the ledger. */
export async function internals(scratch, modules = ENGINE) {
  const contents = modules.map((name) => `export * from './${name}.ts';`);
  const resolveDir = fileURLToPath(new URL('../src', import.meta.url));
  await build({
    stdin: { contents: contents.join('\n'), resolveDir },
    bundle: true,
    format: 'esm',
    platform: 'node',
    splitting: true,
    // Some of the bundled packages are CommonJS, and require Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    outdir: scratch,
    entryNames: 'internals',
    outExtension: { '.js': '.mjs' },
  });
  return import(pathToFileURL(join(scratch, 'internals.mjs')).href);
}
