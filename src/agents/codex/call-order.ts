import { EventEmitter, once } from 'node:events';
import { field, textAt } from '../../base/json.js';
import { MCP_SERVER_NAME } from '../types.js';

/** How long to wait for a call to be announced (calls inside a script never are), and for an earlier call to arrive. */
const WAIT_MS = { announced: 200, earlier: 5000 };

/** Restores the model's order of calls. Codex makes those of one reply in any order, so a claim could overtake writes. */
export class ToolCallSequencer {
  /** The calls of our tools that the model has made and that have not begun, in the model's order. */
  private readonly waiting = new Set<string>();
  private readonly changes = new EventEmitter().setMaxListeners(0);

  onMessage(message: unknown): void {
    if (field(message, 'method') !== 'rawResponseItem/completed') return;
    const item = field(message, 'params', 'item');
    const id = textAt(item, 'call_id');
    if (field(item, 'type') === 'function_call' && field(item, 'namespace') === `mcp__${MCP_SERVER_NAME}`)
      this.waiting.add(id);
    else this.waiting.delete(id);
    this.changes.emit('change');
  }

  /** Begins a call once each earlier one has begun. */
  async inOrder<T>(id: string, begin: () => Promise<T>): Promise<T> {
    await this.until(() => this.waiting.has(id), WAIT_MS.announced);
    await this.until(() => !this.waiting.has(id) || [...this.waiting][0] === id, WAIT_MS.earlier);
    const result = begin();
    this.waiting.delete(id);
    this.changes.emit('change');
    return result;
  }

  private async until(holds: () => boolean, ms: number): Promise<void> {
    const signal = AbortSignal.timeout(ms);
    while (!holds() && !signal.aborted) await once(this.changes, 'change', { signal }).catch(() => {});
  }
}
