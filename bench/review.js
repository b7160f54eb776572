import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { loadWorkflow, Runtime } from '../dist/index.js';
import { CLI, median, timeNode } from './measure.js';

const PAGE = new URL('../dist/page/', import.meta.url);

/** Does `work` with a new server. `api` gives the address of a route. */
async function withServer(cwd, work) {
  const child = spawn(process.execPath, [CLI, 'review', '--port', '0'], { cwd, env: { PATH: process.env.PATH } });
  const [url] = /http:\S+/.exec(await once(child.stdout, 'data'));
  try {
    return await work((path) => url.replace('/?', `/api${path}?`));
  } finally {
    child.kill();
    await once(child, 'close');
  }
}

async function timeRequest(url) {
  const began = performance.now();
  await (await fetch(url)).json();
  return performance.now() - began;
}

/** The first answer of a new server, which must read every ledger, and the next. */
const inbox = (cwd) =>
  withServer(cwd, async (api) => [await timeRequest(api('/runs')), await timeRequest(api('/runs'))]);

/** The mean time of a request with one stream of the inbox open, and with 200, while a run changes every second. */
const withStreams = (root) =>
  withServer(root, async (api) => {
    const [runtime, streams, means] = [new Runtime({ root, scratch: true, tape: false }), [], []];
    for (const count of [1, 200]) {
      while (streams.length < count)
        streams.push(get(api('/events'), (response) => response.resume()).on('error', () => {}));
      await sleep(2000);
      await timeRequest(api('/runs/r0'));
      const times = [];
      for (let n = 0; n < 100; n++) {
        if (n % 10 === 0) await runtime.execute(`r${count + n}`, { kind: 'ask', question: 'Why?' });
        await sleep(100);
        times.push(await timeRequest(api('/runs/r0')));
      }
      means.push(times.reduce((sum, time) => sum + time) / times.length);
    }
    for (const stream of streams) stream.destroy();
    return means;
  });

export async function review(root) {
  mkdirSync(join(root, '.runthrough'));
  const { workflow } = await loadWorkflow('delivery', { root });
  const measured = [];
  let streamed;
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
    streamed ??= await withStreams(root);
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
    {
      name: 'A request beside 200 streams, against 1',
      value: streamed[1] / streamed[0],
      most: 3,
      detail: `${streamed[1].toFixed(1)} against ${streamed[0].toFixed(1)} ms`,
    },
    { name: 'The page, compressed', value: bytes / 1000, most: 150, unit: ' kB', detail: '' },
  ];
}
