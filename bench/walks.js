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
  const { decide, emptyState, Ledger, MemoryRunStore } = await internals(root);
  let runs = 0;

  const inMemory = async () => {
    const ledger = new Ledger(new MemoryRunStore(), 'walk');
    let state = emptyState();
    for (const command of [{ kind: 'start', run: 'walk', ...START }, ...COMMANDS]) {
      const facts = { now: new Date().toISOString(), artifacts: () => [], tree: () => undefined };
      const decided = decide(workflow, state, command, facts);
      assert(await ledger.append(decided.entries));
      state = decided.state;
    }
    assert.equal(state.status, 'complete');
  };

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

  const contenders = [langGraphWalk(), inMemory, bareSyncs, whole].map((walk) => ({ walk, rates: [] }));
  for (let round = 0; round < 6; round++) {
    for (const { walk, rates } of contenders) rates.push(await rate(walk));
  }
  const [peer, engine, bare, synced] = contenders.map(({ rates }) => median(rates.slice(1)));
  const against = (ours, theirs) => `${ours.toFixed(0)} against ${theirs.toFixed(0)} walks a second`;
  return [
    { name: 'Walks in memory, against LangGraph.js', least: 50, value: engine / peer, detail: against(engine, peer) },
    {
      name: 'The whole Runtime, against bare synced writes',
      least: 40,
      unit: '%',
      value: (100 * synced) / bare,
      detail: against(synced, bare),
    },
  ];
}
