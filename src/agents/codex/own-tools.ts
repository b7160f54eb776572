// Connects the tools that Codex always has to the guard and to the run.

import { applyPatch } from 'diff';
import { readIfFile } from '../../base/fs/files.js';
import { field, listAt, textAt } from '../../base/json.js';
import type { ToolHost, ToolRequest } from '../types.js';
import type { AppServer } from './app-server.js';

/** Has the guard decide on each `apply_patch`, and passes Codex's messages for the user on to a reviewer. */
export function guardOwnTools(server: AppServer, host: ToolHost): void {
  const patches = new Map<string, ToolRequest[]>();
  // Neither tool can return a text of ours, so that goes into the turn as a message.
  const tell = async (params: unknown, text: string): Promise<void> => {
    const turn = { threadId: field(params, 'threadId'), expectedTurnId: field(params, 'turnId') };
    if (text) await server.request('turn/steer', { ...turn, input: [{ type: 'text', text }] }).catch(() => {});
  };

  server.approvePatch = async (params) => {
    const requests = patches.get(textAt(params, 'itemId')) ?? [];
    for (const request of requests) {
      const permission = await host.authorize(request);
      if (!('refused' in permission)) continue;
      await tell(params, `The guard refused that patch. ${permission.refused}`);
      return false;
    }
    return requests.length > 0;
  };

  const afterPatch = async (params: unknown, requests: ToolRequest[]): Promise<void> => {
    for (const request of requests) await tell(params, (await host.afterToolUse?.(request)) ?? '');
  };
  const passOn = async (params: unknown, text: string): Promise<void> => {
    const { text: answer } = await (text.includes('?')
      ? host.call('ask', { question: text })
      : host.call('reviewer_show', { title: 'A message from the agent', text }));
    await tell(params, `${answer}\nA person answers only a question, or a call of \`ask\`.`);
  };
  server.child.listen((message) => {
    const [method, params] = [field(message, 'method'), field(message, 'params')];
    const item = field(params, 'item');
    const id = textAt(item, 'id');
    if (method === 'item/started' && field(item, 'type') === 'fileChange')
      patches.set(id, listAt(item, 'changes').flatMap(requestsOf));
    if (method !== 'item/completed') return;
    if (field(item, 'status') === 'completed') void afterPatch(params, patches.get(id) ?? []);
    if (field(item, 'delivery') === 'async') void passOn(params, textAt(item, 'text'));
    patches.delete(id);
  });
}

function requestsOf(change: unknown): ToolRequest[] {
  const [path, diff] = [textAt(change, 'path'), textAt(change, 'diff')];
  const type = field(change, 'kind', 'type');
  if (type === 'delete') return [{ kind: 'remove', path }];
  if (type === 'add') return [{ kind: 'write', path, text: diff }];
  const target = textAt(change, 'kind', 'move_path');
  const hunks = target ? diff.slice(0, diff.lastIndexOf('\n\nMoved to: ')) : diff;
  const text = applyPatch(readIfFile(path)?.toString() ?? '', hunks, { autoConvertLineEndings: false });
  // An edit that applies to no text has an unknown outcome, which the guard allows only where it would allow any.
  const write: ToolRequest =
    text === false
      ? { kind: 'edit', path: target || path, edits: [{ from: '', to: diff }] }
      : { kind: 'write', path: target || path, text };
  return target ? [{ kind: 'remove', path }, write] : [write];
}
