import { field, listAt, textAt, textOfContent } from '../../../base/json.js';
import { mapTexts } from '../../../base/text/secrets.js';

/** In bytes: the size of a whole line, and how much is kept from each end of a tool's value or of prose. */
const BUDGET = { line: 65_536, tool: 2000, prose: 8000 };

function keepEnds(text: string, each: number): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= 2 * each) return text;
  return `${bytes.subarray(0, each)} … [${bytes.length - 2 * each} bytes left out] … ${bytes.subarray(-each)}`;
}

function blockOf(block: unknown): object[] {
  const tool = <T>(value: T): T => mapTexts(value, (text) => keepEnds(text, BUDGET.tool));
  switch (field(block, 'type')) {
    case 'text':
      return [{ text: keepEnds(textAt(block, 'text'), BUDGET.prose) }];
    case 'thinking':
      return [{ thinking: keepEnds(textAt(block, 'thinking'), BUDGET.prose) }];
    case 'tool_use':
      return [{ tool_use: field(block, 'name'), id: field(block, 'id'), input: tool(field(block, 'input')) }];
    case 'tool_result': {
      const content = tool(textOfContent(field(block, 'content')));
      return [{ tool_result: field(block, 'tool_use_id'), is_error: field(block, 'is_error') === true, content }];
    }
    default:
      return [];
  }
}

function eventOf(message: unknown): Record<string, unknown> | undefined {
  const picked = (from: unknown, ...keys: string[]): object =>
    Object.fromEntries(keys.map((key) => [key, field(from, key) ?? null]));
  const event = textAt(message, 'type');
  if (event === 'system' && field(message, 'subtype') === 'init')
    return { event: 'init', ...picked(message, 'session_id', 'model', 'cwd') };
  if (event === 'assistant' || event === 'user')
    return { event, blocks: listAt(message, 'message', 'content').flatMap(blockOf) };
  if (event !== 'result') return undefined;
  return {
    event,
    ...picked(message, 'session_id', 'subtype', 'is_error', 'num_turns', 'duration_ms'),
    cost_usd: field(message, 'total_cost_usd') ?? null,
    ...picked(field(message, 'usage'), 'input_tokens', 'output_tokens'),
    result: keepEnds(textAt(message, 'result'), BUDGET.prose),
  };
}

/** The log body, if any, for a message of Claude Code's stream. Mask it first, or clipping may split a secret. */
export function transcriptOf(message: unknown): object | undefined {
  const body = eventOf(message);
  const line = JSON.stringify(body) ?? '';
  return !body || Buffer.byteLength(line) <= BUDGET.line
    ? body
    : { event: body.event, over_budget: true, clipped: keepEnds(line, BUDGET.prose) };
}
