import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { loadWorkflow, Runtime } from '../dist/index.js';
import { CLI, median, timeNode } from './measure.js';

const PAGE = new URL('../dist/page/', import.meta.url);

/** The first answer of a new server, which must read every ledger, and the next. */
async function inbox(cwd) {
  const child = spawn(process.execPath, [CLI, 'review', '--port', '0'], { cwd, env: { PATH: process.env.PATH } });
  const [url] = /http:\S+/.exec(await once(child.stdout, 'data'));
  const times = [];
  while (times.length < 2) {
    const began = performance.now();
    await (await fetch(url.replace('/?', '/api/runs?'))).json();
    times.push(performance.now() - began);
  }
  child.kill();
  await once(child, 'close');
  return times;
}

export async function review(root) {
  mkdirSync(join(root, '.runthrough'));
  const { workflow } = await loadWorkflow('delivery', { root });
  const measured = [];
  for (const [from, to] of [
    [0, 1000],
    [1000, 10_000],
  ]) {
    for (let n = from; n < to; n++)
      await new Runtime({ root, scratch: true, tape: false }).start(workflow, {
        id: `r${n}`,
        task: `Task ${n}`,
        by: { name: 'owner' },
      });
    const rounds = [];
    while (rounds.length < 3) rounds.push([timeNode([CLI, 'list'], root).ms, ...(await inbox(root))]);
    measured.push([0, 1, 2].map((part) => median(rounds.map((round) => round[part]))));
  }
  const [[list, first, next], [, large, largeNext]] = measured;
  const ms = (time) => `${time.toFixed(0)} ms`;
  const bytes = readdirSync(PAGE).reduce((sum, name) => sum + gzipSync(readFileSync(new URL(name, PAGE))).length, 0);
  return [
    {
      name: 'The inbox of 1,000 runs, against list',
      value: first / list,
      most: 2,
      detail: `${ms(first)} against ${ms(list)}; then ${ms(next)}`,
    },
    {
      name: 'The inbox of 10,000, against 1,000',
      value: large / first,
      most: 12,
      detail: `${ms(large)}; then ${ms(largeNext)}`,
    },
    { name: 'The page, compressed', value: bytes / 1000, most: 150, unit: ' kB', detail: '' },
  ];
}
