import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from './source-hash.js';

const COMMANDS = ['init blank', 'check', 'test', 'start . Task', 'call', 'task', 'complete', 'status'];
const KEEP = `process.argv.splice(1, 1);
  const { script, bytecode } = require(process.argv[1]);
  process.on('exit', () => require('node:fs').writeFileSync(bytecode, script.createCachedData()));`;

/** V8 compiles a function when it is first called, so each of these commands adds its own to what the last one left. */
export function keepBytecode() {
  const cwd = mkdtempSync(join(tmpdir(), 'runthrough-build-'));
  try {
    // Without this, a project above the temporary folder would get the run.
    writeFileSync(join(cwd, 'runthrough.yaml'), '');
    for (const command of COMMANDS)
      spawnSync(process.execPath, ['-', join(root, 'dist/cli.cjs'), ...command.split(' ')], {
        cwd,
        input: KEEP,
        env: {},
      });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
