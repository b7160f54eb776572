import assert from 'node:assert/strict';
import { Annotation, Command, END, interrupt, MemorySaver, START, StateGraph } from '@langchain/langgraph';
import { PHASES } from './eight-phases.js';

/** The peer's walk: eight nodes that each interrupt for an approval, checkpointed in memory. */
export function langGraphWalk() {
  const builder = new StateGraph(Annotation.Root({ approved: Annotation() }));
  for (const id of PHASES) builder.addNode(id, ({ approved }) => ({ approved: approved + (interrupt(id) ? 1 : 0) }));
  for (const [index, id] of [...PHASES, END].entries()) builder.addEdge(PHASES[index - 1] ?? START, id);
  const graph = builder.compile({ checkpointer: new MemorySaver() });
  let threads = 0;
  return async () => {
    const config = { configurable: { thread_id: String(threads++) } };
    let state = await graph.invoke({ approved: 0 }, config);
    for (const _ of PHASES) state = await graph.invoke(new Command({ resume: 'approve' }), config);
    assert.equal(state.approved, PHASES.length);
  };
}
