import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { listAt, numberAt, textAt } from '../../base/json.js';
import type { ToolHost, ToolRequest } from '../types.js';
import type { PiApi } from './api.js';

/** Pi turns these into a plain space in a path, and would then open a different file from the one that was checked. */
export const UNICODE_SPACE = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/;

/** The URLs of a ToolHost in another process. */
export interface ToolHostEndpoints {
  headers: Record<string, string>;
  hello: string;
  call: string;
  permit: string;
}

/** The extension that a supervised Pi loads. It is bundled by itself, since Pi loads it at every start. */
export function guardFor(remote: ToolHostEndpoints): (pi: PiApi) => Promise<void> {
  // This avoids fetch, which Pi routes through the user's proxy, and which times out on a long gate.
  const post = <T>(url: string, body: object): Promise<T> =>
    new Promise((resolve, reject) => {
      request(url, { method: 'POST', headers: remote.headers, agent: false }, (response) => {
        if (response.statusCode === 200) resolve(json(response) as Promise<T>);
        else reject(new Error(`Runthrough's guard answered ${response.resume().statusCode}.`));
      })
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  return async (pi) => {
    const host: ToolHost = {
      ...(await post<Pick<ToolHost, 'tools' | 'hasShell'>>(remote.hello, {})),
      call: (tool, args) => post(remote.call, { tool, args }),
      authorize: (request) => post(remote.permit, request),
    };
    guardPi(pi, () => host);
    offerTools(pi, host);
  };
}

/** The names of the tools that Pi may use with this host. */
export function piTools({ tools, hasShell }: ToolHost): string[] {
  const ours = tools.flatMap(({ name, basic }) => (basic ? [] : [name]));
  return ['read', 'write', 'edit', ...(hasShell ? ['bash'] : []), ...ours];
}

/** Registers the host's tools with Pi, except those that Pi has itself. */
export function offerTools(pi: PiApi, host: ToolHost): void {
  for (const { name, description, args } of host.tools.filter(({ basic }) => !basic)) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: args,
      // A claim must not overtake the writes that the model asked for before it.
      executionMode: 'sequential',
      async execute(_, given) {
        const { text, failed } = await host.call(name, given);
        if (failed) throw new Error(text);
        return { content: [{ type: 'text', text }], details: {} };
      },
    });
  }
}

/** Has the current host, if there is one, authorize each tool call. Pi blocks a call whose handler throws. */
export function guardPi(pi: PiApi, currentHost: () => ToolHost | undefined): void {
  pi.on('tool_call', async ({ toolName, input }) => {
    const host = currentHost();
    if (!host || host.tools.some(({ name, basic }) => name === toolName && !basic)) return undefined;
    const request = toToolRequest(toolName, input);
    const permission = request
      ? await host.authorize(request)
      : { refused: `The guard does not know the tool ${toolName}.` };
    if ('refused' in permission) return { block: true, reason: permission.refused };
    const { path, text: content, command } = permission;
    if (UNICODE_SPACE.test(path ?? '')) return { block: true, reason: 'Pi cannot open a path with such a space.' };
    for (const [key, value] of Object.entries({ path, content, command })) {
      if (value !== undefined) Reflect.set(Object(input), key, value);
    }
    // The guard enforces the time limit, so that it can still return the output.
    Reflect.deleteProperty(Object(input), 'timeout');
    return undefined;
  });
}

function toToolRequest(tool: unknown, input: unknown): ToolRequest | undefined {
  const path = textAt(input, 'path');
  switch (tool) {
    case 'read':
      return { kind: 'read', path };
    case 'write':
      return { kind: 'write', path, text: textAt(input, 'content') };
    case 'edit': {
      const edits = listAt(input, 'edits').map((edit) => ({
        from: textAt(edit, 'oldText'),
        to: textAt(edit, 'newText'),
      }));
      return { kind: 'edit', path, edits };
    }
    case 'bash':
      return { kind: 'shell', command: textAt(input, 'command'), seconds: numberAt(input, 'timeout') || undefined };
    default:
      return undefined;
  }
}
