import { join } from 'node:path';
import { loadWorkflow, Runtime } from '../dist/index.js';
import { PHASES, put, REVIEWER, writeWorkflow } from './eight-phases.js';
import { CLI, median, PEAK, timeNode } from './measure.js';

/** A run that was claimed and sent back until its ledger is this long, and then the cost of one more such command. */
async function commandOn(root, length) {
  const { workflow } = await loadWorkflow(writeWorkflow(root, { documents: false }), { root });
  put(join(root, 'runthrough.yaml'), '');
  const runtime = new Runtime({ root, scratch: true });
  await runtime.start(workflow, { id: 'long', task: 'Grow', by: REVIEWER });
  for (let seq = 0; seq < length; ) {
    await runtime.execute('long', { kind: 'complete' });
    await runtime.execute('long', { kind: 'approve', by: REVIEWER });
    const back = { kind: 'reopen', by: REVIEWER, phase: PHASES[0], note: 'Once more.' };
    seq = (await runtime.execute('long', back)).entries.at(-1).seq;
  }
  const runs = Array.from({ length: 7 }, (_, index) =>
    timeNode(['--import', PEAK, CLI, index % 2 === 0 ? 'complete' : 'approve'], root),
  );
  return {
    ms: median(runs.map(({ ms }) => ms)),
    megabytes: Math.max(...runs.map(({ stderr }) => Number(stderr))) / 1024,
  };
}

export async function longLedger(root) {
  const short = await commandOn(join(root, 'short'), 10_000);
  const long = await commandOn(join(root, 'long'), 100_000);
  const detail = `${long.ms.toFixed(0)} against ${short.ms.toFixed(0)} ms`;
  return [
    { name: 'A command on 100,000 entries, against 10,000', value: long.ms / short.ms, most: 12, detail },
    { name: 'Its peak memory', value: long.megabytes, most: 300, unit: ' MB', detail: 'resident' },
  ];
}
