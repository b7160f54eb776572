import { EventEmitter, once } from 'node:events';
import { field, textAt } from '../../base/json.js';
import { SERVER } from '../adapter.js';

/** For word of a call, which a script's inner calls never get; and for an earlier call that may never come. */
const PATIENCE_MS = { announced: 200, earlier: 5000 };

/** Codex makes the calls of one reply in any order, so a claim could overtake its writes. This restores the model's. */
export class CallOrder {
  /** Our calls that the model has made and that have not begun, in its order. */
  private readonly waiting = new Set<string>();
  private readonly news = new EventEmitter().setMaxListeners(0);

  hear(message: unknown): void {
    if (field(message, 'method') !== 'rawResponseItem/completed') return;
    const item = field(message, 'params', 'item');
    const id = textAt(item, 'call_id');
    if (field(item, 'type') === 'function_call' && field(item, 'namespace') === `mcp__${SERVER}`) this.waiting.add(id);
    else this.waiting.delete(id);
    this.news.emit('change');
  }

  /** Begins a call once each earlier one has begun. */
  async inOrder<T>(id: string, begin: () => Promise<T>): Promise<T> {
    await this.until(() => this.waiting.has(id), PATIENCE_MS.announced);
    await this.until(() => !this.waiting.has(id) || [...this.waiting][0] === id, PATIENCE_MS.earlier);
    const result = begin();
    this.waiting.delete(id);
    this.news.emit('change');
    return result;
  }

  private async until(holds: () => boolean, ms: number): Promise<void> {
    const signal = AbortSignal.timeout(ms);
    while (!holds() && !signal.aborted) await once(this.news, 'change', { signal }).catch(() => {});
  }
}
