import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { field, textAt } from '../../base/json.js';
import { shellWord } from '../../input/shell-line.js';
import type { ToolHost, ToolRequest } from '../types.js';

/** Why the guard refuses a call that an agent asks about, if it does. The sandbox alone limits a call that it cannot read. */
export async function whyRefused(host: ToolHost, call: ToolCallUpdate): Promise<string | undefined> {
  for (const request of requestsOf(call)) {
    const permission = await host.authorize(request);
    if ('refused' in permission) return permission.refused;
  }
  return undefined;
}

function requestsOf({ kind, content, locations, rawInput, title }: ToolCallUpdate): ToolRequest[] {
  const paths = (locations ?? []).map(({ path }) => path);
  const diffs = (content ?? []).flatMap((block) => (block.type === 'diff' ? block : []));
  switch (kind) {
    case 'read':
      return paths.map((path) => ({ kind, path }));
    case 'delete':
    case 'move':
      return paths.map((path) => ({ kind: 'remove', path }));
    case 'edit':
      if (diffs.length === 0) return paths.map((path) => ({ kind, path, edits: [{ from: '', to: '' }] }));
      return diffs.map(({ path, oldText, newText }) =>
        oldText ? { kind, path, edits: [{ from: oldText, to: newText }] } : { kind: 'write', path, text: newText },
      );
    case 'execute': {
      const command = field(rawInput, 'command') ?? title ?? '';
      return [
        {
          kind: 'shell',
          command: Array.isArray(command) ? command.map(String).map(shellWord).join(' ') : String(command),
        },
      ];
    }
    case 'fetch':
      return [
        textAt(rawInput, 'url') ? { kind, url: textAt(rawInput, 'url') } : { kind: 'search', query: title ?? '' },
      ];
    default:
      return [];
  }
}
