// Describes any program's call as Claude Code would describe its own, since that is what hooks are written for.

import { resolve } from 'node:path';
import { field, textAt } from '../../base/json.js';
import { shellWord } from '../../input/shell-line.js';
import type { ToolRequest } from '../types.js';

/** The fields of a hook's input that describe a call. */
export interface HookCall {
  tool_name: string;
  tool_input: unknown;
}

const call = (tool_name: string, tool_input: unknown): HookCall[] => [{ tool_name, tool_input }];
const bash = (...words: string[]): HookCall[] => call('Bash', { command: words.map(shellWord).join(' ') });

/** A call of a program's own tool. Each edit in it is one call. */
export function callsOfRequest(request: ToolRequest, cwd: string): HookCall[] {
  const file_path = 'path' in request ? resolve(cwd, request.path) : undefined;
  switch (request.kind) {
    case 'read':
      return call('Read', { file_path });
    case 'write':
      return call('Write', { file_path, content: request.text });
    case 'edit':
      return request.edits.flatMap(({ from, to, everywhere = false }) =>
        call('Edit', { file_path, old_string: from, new_string: to, replace_all: everywhere }),
      );
    case 'remove':
      return bash('rm', request.path);
    case 'shell':
      return call('Bash', { command: request.command });
    case 'fetch':
      return call('WebFetch', { url: request.url });
    case 'search':
      return call('WebSearch', { query: request.query });
  }
}

/** A call of one of Runthrough's tools for files and the web. Any other tool gives none. */
export function callsOfTool(tool: string, args: unknown, cwd: string): HookCall[] {
  const text = (key: string): string => textAt(args, key);
  const path = text('path');
  switch (tool) {
    case 'read':
    case 'remove':
      return callsOfRequest({ kind: tool, path }, cwd);
    case 'write':
      return callsOfRequest({ kind: tool, path, text: text('content') }, cwd);
    case 'edit': {
      const edit = { from: text('old_text'), to: text('new_text'), everywhere: field(args, 'everywhere') === true };
      return callsOfRequest({ kind: tool, path, edits: [edit] }, cwd);
    }
    case 'move':
      return bash('mv', text('from'), text('to'));
    case 'run':
      return call('Bash', { command: text('command') });
    case 'search':
      return call('Grep', { pattern: text('pattern'), glob: text('glob') || undefined });
    case 'list_files':
      return call('Glob', { pattern: text('glob') || '**' });
    case 'web_fetch':
      return call('WebFetch', { url: text('url') });
    default:
      return [];
  }
}
