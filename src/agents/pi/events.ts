import { field, textAt, textOfContent } from '../../base/json.js';
import { addUsage, NO_USAGE } from '../../base/usage.js';
import { type AgentEvent, amountAt } from '../types.js';

/** Turns Pi's events into ours. They are the same over RPC and inside an extension. */
export class PiEventParser {
  /** Why the model's last reply failed, if it did. Pi reports that as a reply like any other. */
  error?: string;
  wasAborted = false;
  private usage = NO_USAGE;
  /** A reply whose tool calls are still running, and which is therefore not counted yet. */
  private uncounted?: unknown;

  constructor(private readonly emit: (event: AgentEvent) => void) {}

  /** Reports what the last reply cost. Call it also when a session is stopped in mid-turn. */
  countReply(): void {
    const { uncounted: reply } = this;
    if (reply === undefined) return;
    const used = (...path: string[]): number => amountAt(reply, 'usage', ...path);
    const input = used('input') + used('cacheRead') + used('cacheWrite');
    const turn = { turns: this.error ? 0 : 1, input, output: used('output'), cost: used('cost', 'total') };
    [this.usage, this.uncounted] = [addUsage(this.usage, turn), undefined];
    this.emit({ type: 'usage', usage: this.usage });
  }

  onMessage(event: unknown): void {
    const message = field(event, 'message');
    const id = textAt(event, 'toolCallId');
    switch (field(event, 'type')) {
      case 'message_end': {
        if (field(message, 'role') !== 'assistant') break;
        this.uncounted = message;
        const reason = textAt(message, 'stopReason');
        this.wasAborted = reason === 'aborted';
        this.error = reason === 'error' || reason === 'aborted' ? textAt(message, 'errorMessage') || reason : undefined;
        const text = textOfContent(field(message, 'content'));
        if (text && !this.error) this.emit({ type: 'text', text });
        break;
      }
      case 'tool_execution_start':
        this.emit({ type: 'tool', id, name: textAt(event, 'toolName'), args: field(event, 'args') });
        break;
      case 'tool_execution_end': {
        const text = textOfContent(field(event, 'result', 'content'));
        const failed = field(event, 'isError') === true;
        this.emit({ type: 'result', id, text, failed });
        break;
      }
      case 'turn_end':
        this.countReply();
        break;
      case 'auto_retry_start':
        this.emit({ type: 'retry', text: textAt(event, 'errorMessage') });
    }
  }
}
