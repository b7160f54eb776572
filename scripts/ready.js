// Installs and builds whatever is missing or out of date, so that a fresh clone needs no earlier step.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtFrom, root, sourceHash } from './source-hash.js';

/** Whether each package that a folder's package.json pins is installed there. */
function isInstalled(folder) {
  const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
  const { dependencies, devDependencies, optionalDependencies } = read(join(folder, 'package.json'));
  return Object.entries({ ...dependencies, ...devDependencies, ...optionalDependencies }).every(([name, version]) => {
    const manifest = join(folder, 'node_modules', name, 'package.json');
    return existsSync(manifest) && read(manifest).version === version.split('@').at(-1);
  });
}

function run(command, args, cwd) {
  const shell = command === 'npm' && process.platform === 'win32';
  const { status } = spawnSync(command, args, { cwd, shell, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const args = process.argv.slice(2);
const others = args.filter((arg) => !arg.startsWith('--')).map((folder) => join(root, folder));
for (const folder of [root, ...others].filter((one) => !isInstalled(one))) {
  console.error('Installing dependencies…');
  run('npm', ['ci', '--include=dev', '--ignore-scripts'], folder);
}
const isStale = !args.includes('--no-build') && builtFrom() !== sourceHash();
if (args.includes('--build') || isStale) run(process.execPath, ['scripts/build.js'], root);
