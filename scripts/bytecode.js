import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from './source-hash.js';

const COMMANDS = ['init blank', 'check', 'test', 'start . Task', 'call', 'task', 'complete', 'status'];
const RUN_AND_SAVE = `process.argv.splice(1, 1);
  const { script, bytecode } = require(process.argv[1]);
  process.on('exit', () => require('node:fs').writeFileSync(bytecode, script.createCachedData()));`;

/**
 * Saves V8's bytecode beside each command-line bundle. V8 compiles a function only when it is first called, so this runs
 * typical commands in turn, and each adds its functions to the cache that the previous one saved.
 */
export function saveBytecode() {
  const cwd = mkdtempSync(join(tmpdir(), 'runthrough-build-'));
  try {
    // Without this, a project above the temporary folder would get the run.
    writeFileSync(join(cwd, 'runthrough.yaml'), '');
    for (const command of COMMANDS)
      spawnSync(process.execPath, ['-', join(root, 'dist/cli.cjs'), ...command.split(' ')], {
        cwd,
        input: RUN_AND_SAVE,
        env: {},
      });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
