// An empty PGlite database, from which an embedded one starts in a fifth of the time that initdb takes.
import { existsSync, readFileSync } from 'node:fs';
import { brotliCompressSync, constants } from 'node:zlib';

const { dependencies } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
export const EMPTY_DATABASE = `dist/pglite-${dependencies['@electric-sql/pglite']}.tar.br`;

/** That of the last build, if there is one. */
export async function emptyDatabase() {
  if (existsSync(EMPTY_DATABASE)) return readFileSync(EMPTY_DATABASE);
  const { PGlite } = await import('@electric-sql/pglite');
  const db = await PGlite.create();
  const tar = await (await db.dumpDataDir('none')).arrayBuffer();
  await db.close();
  // A wide window finds that the three databases of a cluster are nearly the same.
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
  return brotliCompressSync(tar, { params });
}
