import assert from 'node:assert/strict';
import { fdatasyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { loadWorkflow, Runtime } from '../dist/index.js';
import { PHASES, REVIEWER, writeWorkflow } from './eight-phases.js';
import { internals } from './internals.js';
import { langGraphWalk } from './langgraph-walk.js';
import { median, rate } from './measure.js';

const START = { task: 'Walk', by: REVIEWER };
const COMMANDS = PHASES.flatMap(() => [{ kind: 'complete' }, { kind: 'approve', by: REVIEWER }]);

export async function walks(root) {
  const { workflow } = await loadWorkflow(writeWorkflow(root, { documents: false }), { root });
  const { decide, emptyState, seal, NO_LINES, FileLedger, SHARED_DISK } = await internals(root);
  let runs = 0;

  /** The engine's walk, with each command's entries handed to a ledger. */
  const walkInto = (newLedger) => async () => {
    const run = `walk-${runs++}`;
    const append = newLedger(run);
    let state = emptyState();
    for (const command of [{ kind: 'start', run, ...START }, ...COMMANDS]) {
      const facts = { now: new Date().toISOString(), artifacts: () => [], tree: () => undefined };
      const verdict = decide(workflow, state, command, facts);
      assert(await append(state.seq, verdict.entries));
      state = verdict.state;
    }
    assert.equal(state.status, 'complete');
  };
  const inMemory = walkInto(() => {
    const commands = [];
    return (_, entries) => commands.push(seal(entries, commands.at(-1)?.tip ?? NO_LINES));
  });
  const store = new FileLedger(join(root, 'ledgers'), SHARED_DISK);
  const synced = walkInto((run) => (seq, entries) => store.append(run, seq, entries));

  const runtime = new Runtime({ root });
  const whole = async () => {
    const id = `walk-${runs++}`;
    let result = await runtime.start(workflow, { id, ...START });
    for (const command of COMMANDS) result = await runtime.execute(id, command);
    assert.equal(result.entries.at(-1).event, 'run.completed');
  };

  const fd = openSync(join(root, 'bare'), 'a');
  const bareSyncs = () => {
    for (let count = 0; count <= COMMANDS.length; count++) {
      writeSync(fd, 'x'.repeat(300));
      fdatasyncSync(fd);
    }
  };

  const contenders = [
    { walk: langGraphWalk() },
    { walk: inMemory, name: 'Walks in memory, against LangGraph.js', least: 50 },
    { walk: synced, name: 'Walks with the ledger synced to disk', least: 5 },
    { walk: bareSyncs, name: "  This disk's ceiling: 17 bare synced writes" },
    { walk: whole, name: '  The whole Runtime, with its execution log' },
  ].map((contender) => ({ ...contender, rates: [] }));
  for (let round = 0; round < 6; round++) {
    for (const { walk, rates } of contenders) rates.push(await rate(walk));
  }
  const [peer, ...ours] = contenders.map(({ name, least, rates }) => ({ name, least, rate: median(rates.slice(1)) }));
  return ours.map(({ name, least, rate }) => {
    const detail = `${rate.toFixed(0)} against ${peer.rate.toFixed(0)} walks a second`;
    return { name, least, value: rate / peer.rate, detail };
  });
}
