import { field, textAt, tryParseJson } from '../../base/json.js';
import { which } from '../../base/process/which.js';
import { commandOf, type NamedCommand } from '../../workflow/workflow.js';

/** One folder of a project. */
interface ProjectFolder {
  has(name: string): boolean;
  text(name: string): Promise<string | undefined>;
}

const PYTHON_FILES = [
  'pyproject.toml',
  'setup.py',
  'setup.cfg',
  'pytest.ini',
  'tox.ini',
  'conftest.py',
  'requirements.txt',
];

/** The test command that a folder's files imply, if any. */
export async function impliedTests(
  folder: ProjectFolder,
  env: NodeJS.ProcessEnv,
  hasPythonTests = false,
): Promise<NamedCommand | undefined> {
  const node = await nodeTests(folder, env);
  if (node) return commandOf(node);
  if (folder.has('go.mod')) return commandOf(['go', 'test', './...']);
  if (folder.has('Cargo.toml')) return commandOf(['cargo', 'test', '--workspace']);
  if (!hasPythonTests && !PYTHON_FILES.some((name) => folder.has(name))) return undefined;
  // The project need not be installed, and a copy that is installed must not be tested in its place.
  return commandOf(pytest(folder, env), '.', { PYTHONPATH: folder.has('src') ? 'src:.' : '.' });
}

async function nodeTests(folder: ProjectFolder, env: NodeJS.ProcessEnv): Promise<string[] | undefined> {
  const manifest = tryParseJson((await folder.text('package.json')) ?? '');
  const hasLockFile = (name: string): boolean => folder.has(`${name}.lock`) || folder.has(`${name}-lock.yaml`);
  const manager = ['pnpm', 'yarn'].find((name) => hasLockFile(name) && which(name, env)) ?? 'npm';
  const script = textAt(manifest, 'scripts', 'test');
  if (script !== '' && !script.includes('no test specified')) return [manager, 'test'];
  if (manager === 'pnpm' && folder.has('pnpm-workspace.yaml')) return ['pnpm', '--recursive', '--no-bail', 'test'];
  return field(manifest, 'workspaces') === undefined ? undefined : ['npm', 'test', '--workspaces', '--if-present'];
}

/** The project's own environment comes first on PATH, if it has one. */
function pytest(folder: ProjectFolder, env: NodeJS.ProcessEnv): string[] {
  const hasEnvironment = ['.venv', 'venv', 'uv.lock', 'poetry.lock'].some((name) => folder.has(name));
  const program = hasEnvironment ? undefined : ['pytest', 'pytest-3'].find((name) => which(name, env));
  return program ? [program] : ['python3', '-m', 'pytest'];
}
