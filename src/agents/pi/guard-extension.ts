import { readFileSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { json } from 'node:stream/consumers';
import { listAt, numberAt, textAt, textOfContent } from '../../base/json.js';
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
  after: string;
}

type Greeting = Pick<ToolHost, 'tools' | 'hasShell'> & { hasHooks: boolean; cwd: string; systemPrompt: string };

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
    const { hasHooks, cwd, systemPrompt, ...tools } = await post<Greeting>(remote.hello, {});
    const host: ToolHost = {
      ...tools,
      afterToolUse: hasHooks ? (request) => post(remote.after, request) : undefined,
      call: (tool, args) => post(remote.call, { tool, args }),
      authorize: (request) => post(remote.permit, request),
    };
    guardPi(pi, () => host);
    offerTools(pi, host);
    // Pi was started in another folder. The guard makes each path absolute, so only the prompt names that one.
    pi.on('before_agent_start', (event) => ({
      systemPrompt: `${textAt(event, 'systemPrompt').replaceAll(process.cwd(), () => cwd)}\n\n${systemPrompt}`,
    }));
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
        const { text, failed, images = [] } = await host.call(name, given);
        if (failed) throw new Error(text);
        return {
          content: [{ type: 'text', text }, ...images.map((image) => ({ type: 'image', ...image }))],
          details: {},
        };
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
  pi.on('tool_result', async (event) => {
    const host = currentHost();
    const request = host && toToolRequest(event.toolName, event.input);
    if (request?.kind === 'shell') return withWholeOutput(textOfContent(event.content));
    const text = request && !event.isError && (await host.afterToolUse?.(request));
    return text ? { content: [...listAt(event, 'content'), { type: 'text', text }] } : undefined;
  });
}

/** Pi cuts an output that Runthrough has already limited, and saves all of it in a file that the guard would refuse. */
function withWholeOutput(text: string): object | undefined {
  const [, file, ending = ''] =
    /\n\[Showing [^\n]* Full output: (\/[^\n]*\/pi-bash-[\w-]+\.log)\](\n\nCommand [^\n]*)?$/.exec(text) ?? [];
  if (file === undefined || dirname(file) !== tmpdir()) return undefined;
  const whole = readFileSync(file, 'utf8');
  rmSync(file);
  return { content: [{ type: 'text', text: whole + ending }], details: {} };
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
