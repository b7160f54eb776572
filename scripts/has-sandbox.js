import { spawnSync } from 'node:child_process';

let works;

/** Whether bubblewrap works on this machine. */
export function hasSandbox() {
  works ??= spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true']).status === 0;
  return works;
}
