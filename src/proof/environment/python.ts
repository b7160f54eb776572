// Installs the dependencies of a Python project that has no lock file.
import { posix } from 'node:path';
import { parse } from 'smol-toml';
import { field, listAt } from '../../base/json.js';
import { commandOf, type NamedCommand } from '../../workflow/workflow.js';
import type { TreeFiles } from '../change/tree-files.js';

/** The extras and dependency groups in which projects list what their tests need. */
const FOR_TESTS = ['test', 'tests', 'testing', 'dev'];
const EXTRAS = ['project', 'optional-dependencies'];
const GROUPS = ['dependency-groups'];

/** Creates or completes the environment `$1`, from the requirements files, the project with the extras `$2`, and the requirements after those. */
const PIP = `set -e
[ -x "$1/bin/python" ] || python3 -m venv --system-site-packages "$1"
python="$1/bin/python" extras="$2"
shift 2
for file in *requirements*.txt requirements/*.txt; do [ ! -f "$file" ] || "$python" -m pip install -q -r "$file"; done
! grep -qs '^\\[project\\]' pyproject.toml || "$python" -m pip install -q -e ".$extras"
[ $# = 0 ] || "$python" -m pip install -q -- "$@"
"$python" -c 'import pytest' 2> /dev/null || "$python" -m pip install -q pytest`;

/** A file that is not TOML declares nothing, and pip will say what is wrong with it. */
function manifestOf(text = ''): unknown {
  try {
    return parse(text, { integersAsBigInt: false });
  } catch {
    return {};
  }
}

/** All that a `pyproject.toml` requires, in a form that changes only when that does. */
export function requirementsIn(text: string): string[] {
  const manifest = manifestOf(text);
  const places = [
    ['project', 'dependencies'],
    EXTRAS,
    GROUPS,
    ...['dependencies', 'dev-dependencies', 'group'].map((key) => ['tool', 'poetry', key]),
  ];
  return places.map((place) => field(manifest, ...place)).flatMap((found) => (found ? JSON.stringify(found) : []));
}

/** The command that installs the extras and groups for tests, and those that the change has edited. `environment` is an existing one. */
export async function pipInstall(
  files: TreeFiles,
  old: TreeFiles,
  cwd: string,
  environment?: string,
): Promise<NamedCommand> {
  const path = posix.join(cwd, 'pyproject.toml');
  const [was, is] = [manifestOf(await old.text(path)), manifestOf(await files.text(path))];
  const wanted = (table: string[]): string[] =>
    Object.keys(Object(field(is, ...table))).filter(
      (name) =>
        (!environment && FOR_TESTS.includes(name)) ||
        JSON.stringify(field(was, ...table, name)) !== JSON.stringify(field(is, ...table, name)),
    );
  // Only a recent pip reads groups itself.
  const groups = new Set(wanted(GROUPS));
  const requirements: string[] = [];
  for (const group of groups) {
    for (const item of listAt(is, ...GROUPS, group)) {
      const included = field(item, 'include-group');
      if (typeof item === 'string') requirements.push(item);
      else if (typeof included === 'string') groups.add(included);
    }
  }
  const extras = wanted(EXTRAS);
  const suffix = extras.length > 0 ? `[${extras.join(',')}]` : '';
  return commandOf(['sh', '-c', PIP, 'sh', environment ?? '.venv', suffix, ...requirements], cwd);
}
