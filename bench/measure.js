import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));
/** Imported first, it prints the peak memory in kB as the process ends. */
export const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Runs Node with PATH alone, since variables such as NODE_OPTIONS would slow the bare baseline and flatter each ratio. */
export function timeNode(args, cwd, more) {
  const env = { PATH: process.env.PATH, ...(process.env.TMPDIR && { TMPDIR: process.env.TMPDIR }), ...more };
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

/** The median of some runs, over the median of bare starts that are spread between them. */
export function againstBareNode(args, cwd, runs) {
  const starts = () => Array.from({ length: Math.ceil(30 / (runs + 1)) }, bareNode);
  const bares = starts();
  const results = Array.from({ length: runs }, () => {
    const result = timeNode(args, cwd);
    bares.push(...starts());
    return result;
  });
  const [ms, bare] = [median(results.map((result) => result.ms)), median(bares)];
  return { ...results[0], value: ms / bare, detail: `${(ms / 1000).toFixed(2)} s against ${bare.toFixed(0)} ms` };
}
