// A command's home has only these files and caches, so nothing else that it writes there, such as an .npmrc, reaches a later gate.
import { dirname, join } from 'node:path';
import { systemCode } from '../../base/errors.js';
import { entryAt, isFolder, listFolder, makeFolder, readIfFile } from '../../base/fs/files.js';
import { withoutSecretLines } from '../../base/text/secrets.js';
import type { PackageCache } from '../policy.js';
import type { FileRule } from '../types.js';

const CONFIGS = [
  '.gitconfig',
  '.config/git/config',
  '.config/git/ignore',
  '.gitignore',
  '.gitignore_global',
  '.npmrc',
  '.yarnrc',
  '.yarnrc.yml',
  '.config/pip/pip.conf',
  '.pip/pip.conf',
  '.config/uv/uv.toml',
  '.cargo/config.toml',
  '.config/go/env',
];

const CACHES = ['.cache', '.npm', '.local/share/pnpm/store', '.bun/install/cache', '.gradle/caches', '.gradle/wrapper'];
/** A build reads its dependencies straight from these. */
const DOWNLOADS = [
  '.cargo/registry',
  '.cargo/git',
  'go/pkg/mod',
  '.m2/repository',
  '.nuget/packages',
  '.yarn/berry/cache',
  '.cache/node/corepack',
  // The version of itself that pnpm installs for a project that pins another.
  '.local/share/pnpm/.tools',
];

/** Shows the user's configuration of git and package managers, without the lines that hold secrets. */
export function configRules(home: string): FileRule[] {
  return CONFIGS.map((name) => join(home, name)).flatMap((path) => {
    const text = entryAt(path) && readIfFile(path)?.toString();
    if (text === undefined) return [];
    return { path, access: 'read', content: path.includes('ignore', home.length) ? text : withoutSecretLines(text) };
  });
}

/** Makes the caches in a project's cache folder. There are none if that cannot be written. */
export function prepareCaches(folder: string, home: string): PackageCache[] {
  try {
    return [...CACHES, ...DOWNLOADS].map((path) => {
      const source = join(folder, path.replace(/^\./, '').replaceAll('/', '-'));
      makeFolder(source);
      const candidates = DOWNLOADS.includes(path) ? [source, join(home, path)] : [];
      return { path, source, filled: candidates.find((one) => isFolder(one) && listFolder(one).length > 0) };
    });
  } catch (error) {
    if (systemCode(error) === undefined || isFolder(dirname(folder))) throw error;
    return [];
  }
}
