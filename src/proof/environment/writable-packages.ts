// Installed packages are read-only in a proof. These are the places in them where a test run may write to a copy.
import { writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { entryAt, isFolder, listFolder } from '../../base/fs/files.js';
import { isWithin, realTarget } from '../../base/fs/paths.js';

/** `vitest --typecheck` has the compiler write this inside vitest's own package. */
const BUILD_INFO = 'vitest/dist/tsconfig.tmp.tsbuildinfo';

/**
 * The files and folders to copy, from a folder of packages. `opened` are the paths from there that the settings open for
 * writing. Only what exists can be mounted, so one that is missing gives the nearest folder above it.
 */
export function writablePlaces(packages: string, opened: string[]): string[] {
  const top = realTarget(packages);
  const nearest = (path: string): string => (entryAt(path) ? path : nearest(dirname(path)));
  // An install script could have made a link that leads anywhere.
  const inside = (paths: string[]): string[] =>
    paths.map((path) => realTarget(join(top, path))).filter((path) => isWithin(top, path));
  const inPnpm = listFolder(join(top, '.pnpm')).flatMap(({ name }) =>
    name.startsWith('vitest@') ? `.pnpm/${name}/node_modules/${BUILD_INFO}` : [],
  );
  const known = inside([BUILD_INFO, ...inPnpm]).filter((file) => isFolder(dirname(file)));
  for (const file of known) if (!entryAt(file)) writeFileSync(file, '');
  return [...new Set([...known, ...inside(opened).map(nearest)])].map((path) => relative(top, path));
}
