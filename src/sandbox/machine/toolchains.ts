// The parts of the user's home that commands need in order to run at all.
import { existsSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { listFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { isWithin } from '../../base/fs/paths.js';
import type { FileRule } from '../types.js';

/** A folder above `bin` is an installation if it has one of these. Others, such as `~/.fly`, hold credentials there. */
const INSTALLATION = ['lib', 'libexec', 'versions', 'installs', 'tools', 'pkg'];

/** Where programs on PATH keep their toolchains, relative to the home. */
const TOOLCHAIN_PATHS = [
  '.rustup',
  '.tool-versions',
  '.local/lib',
  '.local/share/uv/python',
  '.local/share/virtualenvs',
  '.cache/pypoetry/virtualenvs',
  '.cache/ms-playwright',
  '.config/mise/config.toml',
];
const VARIABLES =
  /^(RUSTUP_HOME|JAVA_HOME|GOROOT|PLAYWRIGHT_BROWSERS_PATH|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|PIP_CERT|GIT_SSL_CAINFO|\w+_CA_BUNDLE)$/;
const OWN_FOLDERS = ['package.json', 'dist', 'node_modules', 'runners', 'sql', 'templates', 'workflows'];

interface ToolchainLocations {
  env: NodeJS.ProcessEnv;
  home: string;
  /** The folders that are hidden. Only a toolchain inside one needs a rule. */
  privatePaths: string[];
  /** Where an agent can write. A link there is never followed. */
  checkouts: string[];
}

/** Read-only rules for the programs on PATH, their installations, and Runthrough itself. */
export function toolchainRules({ env, home, privatePaths, checkouts }: ToolchainLocations): FileRule[] {
  const isPrivate = (path: string): boolean => privatePaths.some((folder) => isWithin(folder, path));
  const isUsable = (path: string): boolean =>
    isAbsolute(path) && !checkouts.some((folder) => isWithin(folder, path)) && existsSync(path);
  const holdsPrivate = (path: string): boolean =>
    path === join(home, '.local') || [...privatePaths, ...checkouts].some((folder) => isWithin(path, folder));
  const installationOf = (bin: string): string => {
    const packages = /^.*?\/node_modules(?=\/|$)/.exec(bin)?.[0];
    const parent = dirname(bin);
    const isProject = existsSync(join(parent, '.git')) && !basename(parent).startsWith('.');
    const isInstallation = !isProject && INSTALLATION.some((name) => existsSync(join(parent, name)));
    return packages ?? (isInstallation && !holdsPrivate(parent) ? parent : bin);
  };

  const bins = [...(env.PATH ?? '').split(delimiter), dirname(process.execPath)]
    .filter(isUsable)
    .flatMap((bin) => [bin, realpathSync.native(bin)])
    .filter(isPrivate);
  const linked = [...new Set(bins)].flatMap((bin) =>
    listFolder(bin)
      .filter((entry) => entry.isSymbolicLink() && existsSync(join(bin, entry.name)))
      .map(({ name }) => realpathSync.native(join(bin, name)))
      .map((file) => (/^s?bin$/.test(basename(dirname(file))) ? installationOf(dirname(file)) : file)),
  );
  const own = installationOf(packageRoot());
  const paths = [
    ...bins.map(installationOf),
    ...linked,
    ...TOOLCHAIN_PATHS.map((path) => join(home, path)),
    ...Object.entries(env).flatMap(([name, value = '']) => (VARIABLES.test(name) ? value : [])),
    ...(own.endsWith('/node_modules') ? [own] : OWN_FOLDERS.map((name) => join(packageRoot(), name))),
    // Name resolution and NixOS keep these under /run.
    '/etc/resolv.conf',
    '/run/current-system',
  ];
  const unique = [...new Set(paths)].filter(isUsable).flatMap((path) => {
    const source = realpathSync.native(path);
    return [...new Set([source, path])].map((one): FileRule => ({ path: one, access: 'read', source }));
  });
  return unique.filter(({ path, source = '' }) => isPrivate(path) && !holdsPrivate(source) && isUsable(source));
}
