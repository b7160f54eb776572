import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const ENGINE = ['engine/decide', 'engine/state', 'store/ledger', 'store/memory/memory-store'];

/** Modules that the package does not export. By default, the engine and the ledger. */
export async function internals(scratch, modules = ENGINE) {
  const outfile = join(scratch, 'internals.mjs');
  const contents = modules.map((name) => `export * from './${name}.ts';`);
  const resolveDir = fileURLToPath(new URL('../src', import.meta.url));
  await build({
    stdin: { contents: contents.join('\n'), resolveDir },
    bundle: true,
    format: 'esm',
    platform: 'node',
    outfile,
  });
  return import(pathToFileURL(outfile).href);
}
