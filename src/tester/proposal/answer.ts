import { tryParseJson } from '../../base/json.js';
import { isMapping } from '../../input/zod-issues.js';

/** The last fenced JSON object in an agent's reply, or else the whole reply as one. Undefined if there is neither. */
export function parseAnswer(text: string): Record<string, unknown> | undefined {
  const blocks: string[] = [];
  let open: { fence: string; lines: string[] } | undefined;
  // The text is scanned by line, so that backticks inside a JSON string do not end its block.
  for (const line of text.split(/\r?\n/)) {
    const fence = /(`{3,})[\w-]*$/.exec(line.trim().slice(-80))?.[1];
    if (!open) open = fence ? { fence, lines: [] } : undefined;
    else if (!line.trimEnd().endsWith(open.fence)) open.lines.push(line);
    else {
      blocks.push([...open.lines, line.trimEnd().slice(0, -open.fence.length)].join('\n'));
      open = undefined;
    }
  }
  const inline = /^\s*```(?:json)?(.*)```\s*$/s.exec(text)?.[1] ?? text;
  return [inline, ...blocks].map(tryParseJson).findLast(isMapping);
}
