import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** The engine and the ledger, which the package does not export. */
export async function internals(scratch) {
  const outfile = join(scratch, 'internals.mjs');
  const contents = ['engine/decide', 'engine/state', 'runtime/ledger-lines', 'runtime/file-ledger', 'runtime/disk'].map(
    (name) => `export * from './${name}.ts';`,
  );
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
