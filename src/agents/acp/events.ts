import type { PromptResponse, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { field, textAt } from '../../base/json.js';
import { NO_USAGE, type Usage } from '../../base/usage.js';
import { type AgentEvent, amountAt, MCP_SERVER_NAME } from '../types.js';

const OUR_PREFIX = new RegExp(`^(mcp_+)?${MCP_SERVER_NAME}[_./]+`);

/** Turns an agent's session updates into events. The protocol does not mark replies, so each round of calls counts as one. */
export class AcpEventParser {
  private readonly calls = new Map<string, ToolCallUpdate & { firstTitle: string; isAnnounced?: boolean }>();
  private usage: Usage = NO_USAGE;
  private text = '';

  constructor(private readonly emit: (event: AgentEvent) => void) {}

  /** All that is known of a call, with this update. */
  merged(update: ToolCallUpdate): ToolCallUpdate {
    const known = this.calls.get(update.toolCallId);
    const isGiven = ([, value]: [string, unknown]): boolean =>
      value != null && (typeof value !== 'object' || Object.keys(value).length > 0);
    return { ...known, ...Object.fromEntries(Object.entries(update).filter(isGiven)), toolCallId: update.toolCallId };
  }

  onUpdate(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        this.text += textAt(update.content, 'text');
        break;
      case 'usage_update':
        if (update.cost?.currency === 'USD')
          this.report({ cost: Math.max(this.usage.cost ?? 0, amountAt(update.cost, 'amount')) });
        break;
      case 'tool_call':
      case 'tool_call_update':
        this.onCall(update);
    }
  }

  onTurnEnd(response: PromptResponse): void {
    this.flushText();
    const used = (...keys: string[]): number => keys.reduce((sum, key) => sum + amountAt(response, 'usage', key), 0);
    const { turns, input, output } = this.usage;
    this.report({
      turns: turns + 1,
      input: input + used('inputTokens', 'cachedReadTokens', 'cachedWriteTokens'),
      output: output + used('outputTokens', 'thoughtTokens'),
    });
  }

  private onCall(update: ToolCallUpdate): void {
    const { toolCallId: id, status } = update;
    const call = { firstTitle: update.title ?? '', ...this.calls.get(id), ...this.merged(update) };
    const isOver = status === 'completed' || status === 'failed';
    this.flushText();
    // A call's arguments may arrive after its first announcement.
    if (!call.isAnnounced && (isOver || status === 'in_progress')) {
      call.isAnnounced = true;
      const args = { path: call.locations?.[0]?.path, ...Object(call.rawInput) };
      this.emit({ type: 'tool', id, name: call.firstTitle.replace(OUR_PREFIX, ''), args });
    }
    this.calls.set(id, call);
    if (!isOver) return;
    const texts = (call.content ?? []).map((block) => textAt(field(block, 'content'), 'text'));
    this.emit({ type: 'result', id, text: texts.filter(Boolean).join('\n'), failed: status === 'failed' });
    this.calls.delete(id);
    if (this.calls.size === 0) this.report({ turns: this.usage.turns + 1 });
  }

  private flushText(): void {
    if (this.text.trim()) this.emit({ type: 'text', text: this.text });
    this.text = '';
  }

  private report(changes: Partial<Usage>): void {
    this.usage = { ...this.usage, ...changes };
    this.emit({ type: 'usage', usage: this.usage });
  }
}
