// Works out from a project's files how to install its dependencies.
import { basename, posix } from 'node:path';
import { field, tryParseJson } from '../../base/json.js';
import { which } from '../../base/process/which.js';
import { commandOf, type NamedCommand } from '../../workflow/workflow.js';
import { DEPENDENCY } from '../change/roles.js';
import type { TreeFiles } from '../change/tree-files.js';
import type { Ecosystem } from './installed.js';
import { requirementsIn } from './python.js';

const LOCKS: Record<Ecosystem, [file: string, argv: string[]][]> = {
  node: [
    ['pnpm-lock.yaml', ['pnpm', 'install', '--frozen-lockfile']],
    ['yarn.lock', ['yarn', 'install', '--frozen-lockfile']],
    ['package-lock.json', ['npm', 'ci', '--include=dev', '--no-audit', '--no-fund']],
    ['npm-shrinkwrap.json', ['npm', 'ci', '--include=dev', '--no-audit', '--no-fund']],
  ],
  python: [
    ['uv.lock', ['uv', 'sync', '--frozen', '--all-extras']],
    ['poetry.lock', ['poetry', 'install', '--all-extras']],
  ],
};
const PROGRAMS: Record<Ecosystem | 'other', RegExp> = {
  node: /^(node|npm|npx|pnpm|yarn|jest|vitest|mocha)$/,
  python: /^(python[\d.]*|pytest(-3)?|uv|poetry|tox)$/,
  other: /^(go|cargo)$/,
};
const DEPENDENCY_KEYS = [
  'dependencies',
  'devDependencies',
  'optionalDependencies',
  'peerDependencies',
  'overrides',
  'resolutions',
  'pnpm',
];
const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall', 'prepare'];

/** The files that decide what is installed. */
export const SETUP_INPUTS = new RegExp(
  `${DEPENDENCY.source}|(^|/)(\\.npmrc|\\.yarnrc(\\.yml)?|\\.pnpmfile\\.cjs|\\.python-version|(patches|\\.yarn)/.*|.*\\.(tgz|whl))$`,
  'i',
);

/** Whether a command may need an ecosystem's packages, which is so unless it plainly belongs to another. */
export function mayNeed({ argv: [program = ''] }: NamedCommand, ecosystem: Ecosystem): boolean {
  return Object.entries(PROGRAMS).every(([name, pattern]) => name === ecosystem || !pattern.test(basename(program)));
}

/** One command for each lock file that bears on the tests. `installed` are the checkout's folders of packages. */
export function lockedSetup(
  files: TreeFiles,
  ecosystem: Ecosystem,
  cwd: string,
  installed: string[],
  env: NodeJS.ProcessEnv,
): NamedCommand[] {
  const above = (folder: string): string[] => (folder === '.' ? ['.'] : [folder, ...above(posix.dirname(folder))]);
  const setupIn = (folder: string): NamedCommand[] => {
    const [, argv] =
      LOCKS[ecosystem].find(([lock, [program = '']]) => files.has(posix.join(folder, lock)) && which(program, env)) ??
      [];
    return argv ? [commandOf(argv, folder, { POETRY_VIRTUALENVS_IN_PROJECT: 'true' })] : [];
  };
  const nearest = above(cwd).flatMap(setupIn).slice(0, 1);
  const others = [...new Set(installed.map((path) => posix.dirname(path)))].filter(
    (folder) => !above(cwd).includes(folder),
  );
  return [...nearest, ...others.filter((folder) => cwd === '.' || folder.startsWith(`${cwd}/`)).flatMap(setupIn)];
}

/** A note for each lock file beside the tests, or at the top, whose program is missing. */
export function unusedLocks(files: TreeFiles, tests: NamedCommand, env: NodeJS.ProcessEnv): string[] {
  return (['node', 'python'] as const).flatMap((ecosystem) => {
    if (!mayNeed(tests, ecosystem) || lockedSetup(files, ecosystem, tests.cwd, [], env).length > 0) return [];
    return LOCKS[ecosystem].flatMap(([lock, [program]]) =>
      files.has(lock) || files.has(posix.join(tests.cwd, lock))
        ? `${lock} was not used, because ${program} is not on PATH.`
        : [],
    );
  });
}

/** The command for a Node project with no lock file. Newer releases may disagree about their peers, and the tests will show if that matters. */
export const npmInstall = (cwd: string): NamedCommand =>
  commandOf(['npm', 'install', '--force', '--include=dev', '--no-package-lock', '--no-audit', '--no-fund'], cwd);

/** The dependencies that the manifests declare, in a form that changes only when they do. Empty if there are none. */
export async function declaredDependencies(files: TreeFiles, ecosystem: Ecosystem): Promise<string> {
  const pattern =
    ecosystem === 'node' ? /(^|\/)package\.json$/ : /(^|\/)(pyproject\.toml|[\w-]*requirements[\w/-]*\.txt)$/;
  const declared = [...(await files.texts(files.matching(pattern)))].flatMap(([path, text]) => {
    if (path.endsWith('.txt')) return text.trim();
    if (path.endsWith('.toml')) return requirementsIn(text);
    return [...DEPENDENCY_KEYS, 'workspaces'].flatMap((key) =>
      Object.entries(Object(field(tryParseJson(text), key) ?? {})).map((entry) => JSON.stringify(entry)),
    );
  });
  return declared.join('\n');
}

/** The part of each file that affects an installation, so that a new version or test script reinstalls nothing. */
export async function setupInputs(files: TreeFiles, isImplied: boolean): Promise<[path: string, content: string][]> {
  const paths = files.matching(SETUP_INPUTS);
  const manifests = await files.texts(isImplied ? paths.filter((path) => basename(path) === 'package.json') : []);
  return paths.map((path) => {
    const manifest = tryParseJson(manifests.get(path) ?? '');
    if (manifest === undefined) return [path, files.entries.get(path)?.id ?? ''];
    const keys = [...DEPENDENCY_KEYS, 'name', 'bin', 'workspaces', 'packageManager'];
    const scripts = INSTALL_SCRIPTS.map((name) => field(manifest, 'scripts', name));
    return [path, JSON.stringify([keys.map((key) => field(manifest, key)), scripts])];
  });
}

/** The commands that run the project's own install scripts again. */
export async function ownInstallScripts(files: TreeFiles, cwd: string): Promise<NamedCommand[]> {
  const manifests = [...(await files.texts(files.matching(/(^|\/)package\.json$/))).values()].map(tryParseJson);
  const own = tryParseJson((await files.text(posix.join(cwd, 'package.json'))) ?? '');
  const flags = field(own, 'workspaces') === undefined ? [] : ['--workspaces', '--include-workspace-root'];
  const scripts = INSTALL_SCRIPTS.filter((name) => manifests.some((one) => field(one, 'scripts', name) !== undefined));
  return scripts.map((name) => commandOf(['npm', 'run', name, '--if-present', ...flags], cwd));
}
