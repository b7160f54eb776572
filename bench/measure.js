import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Runs Node with PATH alone, since variables such as NODE_OPTIONS would slow the bare baseline and flatter each ratio. */
export function timeNode(args, cwd) {
  const env = { PATH: process.env.PATH, ...(process.env.TMPDIR && { TMPDIR: process.env.TMPDIR }) };
  const began = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (status !== 0) throw new Error(`node ${args.join(' ')} exited ${status}\n${stderr}${stdout.slice(-2000)}`);
  return { ms: performance.now() - began, stdout, stderr };
}

export function bareNode() {
  return timeNode(['-e', '0']).ms;
}

/** Calls `walk` for about a second, and returns the calls a second. */
export async function rate(walk) {
  const began = performance.now();
  let count = 0;
  for (; performance.now() - began < 1000; count++) await walk();
  return (count * 1000) / (performance.now() - began);
}
