// Looks through a checkout, before each command, for what the sandbox must hide or protect there.

import { accessSync, constants } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { entryAt, listFolder, readIfFile } from '../../base/fs/files.js';
import { INTERNAL_FOLDERS, isWithin, PACKAGE_FOLDERS, realTarget, STATE_DIR } from '../../base/fs/paths.js';
import { withoutSecretLines } from '../../base/text/secrets.js';
import { ignoredAmong } from '../../checkout/git/ignored.js';
import { userStateDir } from '../../checkout/git/worktree-folder.js';
import type { PathDenyRule } from '../../sandbox/deny-rules.js';
import { homeOf } from '../../sandbox/machine/facts.js';
import { isManifest, REGISTRY_FILES } from '../../sandbox/machine/registries.js';
import type { CheckoutFacts } from '../../sandbox/policy.js';
import type { FileRule } from '../../sandbox/types.js';
import { repositoryStateDir } from '../../store/file/location.js';
import { pinned } from './pinned.js';
import { type FileAccessRules, SETTINGS_FILES } from './project-access.js';
import type { SandboxInput } from './scope.js';

/** These are large, and hold nothing of the person's. */
const UNSEARCHED = [...INTERNAL_FOLDERS, 'target', '__pycache__', ...PACKAGE_FOLDERS];
/** How far a deny rule's `**` is followed outside the checkout. */
const OUTSIDE_DEPTH = 4;

interface Listing {
  /** Every file and folder. */
  paths: string[];
  /** An agent could have locked one of these to keep a file in it from being found. */
  unreadable: string[];
}

function list(
  folder: string,
  depth = Number.POSITIVE_INFINITY,
  into: Listing = { paths: [], unreadable: [] },
): Listing {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK);
  } catch {
    into.unreadable.push(folder);
    return into;
  }
  for (const entry of listFolder(folder)) {
    const path = `${folder === '/' ? '' : folder}/${entry.name}`;
    into.paths.push(path);
    if (entry.isDirectory() && depth > 1 && !UNSEARCHED.includes(entry.name)) list(path, depth - 1, into);
  }
  return into;
}

interface AtStart {
  /** From the top: the `.git` of each nested repository, and each submodule that is not checked out. */
  repositories: string[];
  registryFiles: Record<string, string>;
}

/** Pins the facts that an agent could otherwise rewrite in its own favour. Call it before the agent first acts. */
export function pinStartingFacts({ root, home, pinDir }: SandboxInput, access: FileAccessRules): AtStart {
  return pinned(pinDir, 'checkout', () => {
    const [top, mainTop] = access.tops;
    const submodules = [...textOf(join(top, '.gitmodules')).matchAll(/^\s*path\s*=\s*(.+)$/gm)]
      .map(([, path = '']) => join(top, path.trim()))
      .filter((folder) => !entryAt(join(folder, '.git')));
    const nested = list(top).paths.filter((path) => basename(path) === '.git');
    const files = REGISTRY_FILES.map((name) => {
      const texts = [...new Set([mainTop, top, home, root])].map((folder) => textOf(join(folder, name)));
      // Only the lines that name a registry are kept, since others can name a program to run.
      const lines = texts
        .join('\n')
        .split('\n')
        .filter((line) => /(registry|index|RegistryServer)"?\s*[=: ]\s*\S/.test(line));
      return [name, withoutSecretLines([...new Set(lines)].join('\n'))];
    });
    return {
      repositories: [...nested, ...submodules].map((path) => relative(top, path)),
      registryFiles: Object.fromEntries(files.filter(([, text]) => text)),
    };
  });
}

const textOf = (file: string): string => readIfFile(file)?.toString() ?? '';

/** What the sandbox must hide, protect and share in the checkout as it is now. */
export async function checkoutFacts(
  scope: SandboxInput,
  access: FileAccessRules,
): Promise<CheckoutFacts & Pick<AtStart, 'registryFiles'> & { manifests: string[]; packageLinks: string[] }> {
  const { root } = scope;
  const { layout, env } = access;
  const [top, mainTop] = access.tops;
  const { paths, unreadable } = list(top);
  const gitDirs = layout ? [...new Set([layout.commonDir, layout.gitDir])] : [];
  const config = layout ? textOf(join(layout.commonDir, 'config')) : '';
  const hooks = [
    ...`${config}\n${textOf(join(homeOf(env), '.gitconfig'))}`.matchAll(/^\s*hooksPath\s*=\s*"?([^"\n]+)/gim),
  ];
  const installed = paths.filter((path) => PACKAGE_FOLDERS.includes(basename(path)));
  const ignored = await ignoredAmong(
    { root: top, env },
    installed.map((path) => relative(top, path)),
  );
  const packages = [...ignored].map((path) => join(top, path));
  const { repositories, registryFiles } = pinStartingFacts(scope, access);
  const real = (all: string[]): string[] => [...new Set(all.map(realTarget))];
  const isReadable = (path: string): boolean => !unreadable.some((folder) => isWithin(folder, path));
  return {
    ...{ root, top, mainTop, registryFiles },
    git: [
      ...gitDirs.map((path): FileRule => ({ path, access: 'git', isFinal: true })),
      ...(layout
        ? [
            {
              path: join(layout.commonDir, 'config'),
              access: 'read',
              content: withoutSecretLines(config),
              isFinal: true,
            } as const,
          ]
        : []),
    ],
    state: real([
      scope.stateDir,
      join(root, STATE_DIR),
      userStateDir(env),
      ...(layout ? [repositoryStateDir(layout), join(layout.commonDir, 'worktrees')] : []),
    ]),
    protected: real(
      [
        ...[root, top].flatMap((folder) => SETTINGS_FILES.map((name) => join(folder, name))),
        ...scope.protected,
        ...repositories.map((path) => join(top, path)),
        ...hooks.map(([, path = '']) => resolve(top, path.trim())).filter((path) => path !== top),
      ].filter(isReadable),
    ),
    unprotected: real(scope.unprotected),
    hidden: [
      ...unreadable,
      ...real([
        ...(scope.hidden ?? []),
        ...(await access.secretEnvFiles(paths)),
        ...matching(access.claude.read, top, paths),
      ]),
    ],
    unwritable: real(matching(access.claude.write, top, paths)),
    packages: packages.filter((path) => entryAt(path)?.isDirectory()),
    packageLinks: packages.filter((path) => entryAt(path)?.isSymbolicLink()),
    manifests: [...new Set(paths.map((path) => basename(path)).filter(isManifest))],
  };
}

/** The outermost files and folders that deny rules match. `paths` are those of the checkout at `top`. */
function matching(rules: PathDenyRule[], top: string, paths: string[]): string[] {
  return rules.flatMap(({ base, glob, matches }) => {
    if (glob === '') return base;
    const depth = glob.includes('**') ? OUTSIDE_DEPTH : glob.split('/').length;
    const outside = isWithin(top, base) || base === '/' ? [] : list(base, depth).paths;
    return [...paths, ...outside].filter(
      (path) => matches(path) && (dirname(path) === base || !matches(dirname(path))),
    );
  });
}
