import { matchesGlobs } from '../../checkout/write-scope.js';

/**
 * What a file is for. `test` is the tests, what they use, and how they are run. The other three go with the
 * code in a mixed tree, but only a change to `code` needs a test that fails first.
 */
export type FileRole = 'test' | 'code' | 'dependency' | 'other';

const any = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

/** Matches the files in which tests are written. */
export const TEST_FILE = any(
  /[._-](test|spec)s?(-d)?\.\w+$/,
  /(^|\/)(tests?|spec)\.\w+$/,
  /(^|\/)test[_-][^/]*\.(py|[cm]?[jt]sx?|rb|sh|c|cpp)$/,
);

const TEST = any(
  TEST_FILE,
  /(^|\/)(tests?|specs?|e2e|testdata|test[-_](data|utils?|helpers?|fixtures)|fixtures|snapshots|__\w+__|node_modules)\//,
  /\.(snap|golden|pth)$/,
  /(^|\/)(conftest|sitecustomize|usercustomize|noxfile)\.py$/,
  /(^|\/)((jest|vitest|vite|ava|karma|babel)\.[\w.-]+|setup-?Tests?\.\w+|test[-.]setup\.\w+|mocha\.opts)$/,
  /(^|\/)(\.(mocharc|babelrc|nycrc|c8rc|taprc)[\w.]*|\.?pytest\.(ini|toml)|tox\.ini|(GNU)?makefile|justfile|Taskfile\.ya?ml|turbo\.json)$/,
  /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|\.cargo\/config(\.toml)?)$/,
);

/** Matches the manifests and lock files that package managers read. */
export const DEPENDENCY = any(
  /(^|\/)(package\.json|package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lockb?)$/,
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|uv\.lock|poetry\.lock|Pipfile(\.lock)?|[\w-]*requirements[\w/-]*\.(txt|in))$/,
  /(^|\/)(go\.(mod|sum|work(\.sum)?)|Cargo\.(toml|lock))$/,
);

const OTHER = any(
  /\.(md|mdx|markdown|rst|adoc|png|jpe?g|gif|svg|ico|webp|pdf|d\.[cm]?ts|pyi|cff)$/,
  /(^|\/)(README|LICEN[CS]E|COPYING|NOTICE|CHANGE(LOG|S)|HISTORY|AUTHORS|CONTRIBUTORS|CODEOWNERS|TODO)([-_]\w+)?(\.txt)?$/,
  /^(docs?|examples?|bench(es|marks?)?|website)\/|(^|\/)\.[^/]+(\/|$)/,
  /(^|\/)(runthrough\.ya?ml|renovate\.json5?|biome\.jsonc?|(eslint|prettier)\.config\.\w+|mkdocs\.yml|codecov\.yml|MANIFEST\.in|py\.typed)$/,
);

/** Classifies a path. `globs` are the project's `proof.tests`, and `isKnownTest` marks files that a runner reported. */
export function roleOf(path: string, globs: string[] = [], isKnownTest?: (path: string) => boolean): FileRole {
  const added = globs.filter((glob) => !glob.startsWith('!'));
  const excluded = globs.flatMap((glob) => (glob.startsWith('!') ? glob.slice(1) : []));
  if (isKnownTest?.(path)) return 'test';
  if (!matchesGlobs(excluded, path) && (TEST.test(path) || matchesGlobs(added, path))) return 'test';
  return DEPENDENCY.test(path) ? 'dependency' : OTHER.test(path) ? 'other' : 'code';
}
