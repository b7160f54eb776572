import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Responder, sendJson, serveLoopback } from '../../base/http/loopback.js';
import type { McpTools } from './mcp-server.js';

/** Where a program's hook, extension or MCP client reaches its desk. The token grants the agent's powers, and no more. */
export interface Gateway {
  /** Answers each POST to a path with JSON. Returns its URL. */
  route(path: string, answer: (body: unknown) => unknown): string;
  /** Serves these tools over MCP. Returns the URL. */
  mcp(toolbox: McpTools): string;
  headers: { Authorization: string };
  close(): Promise<void>;
}

export async function openGateway(): Promise<Gateway> {
  const token = randomUUID();
  const routes = new Map<string, Responder>();
  const server = await serveLoopback((request, response, body) => {
    const respond = routes.get(request.url ?? '');
    if (respond && request.method === 'POST') return respond(request, response, body);
    return sendJson(response, respond ? 405 : 404, { error: 'There is nothing here.' });
  }, token);
  const add = (path: string, respond: Responder): string => {
    routes.set(path, respond);
    return server.url + path;
  };
  return {
    headers: { Authorization: `Bearer ${token}` },
    close: server.close,
    route: (path, answer) => add(path, async (_, response, body) => sendJson(response, 200, await answer(body))),
    mcp(toolbox) {
      // The SDK is slow to load, so it does that while the program starts.
      const responder = sleep(0).then(async () => (await import('./mcp-http.js')).mcpResponder(toolbox));
      responder.catch(() => {});
      return add('/mcp', async (...exchange) => (await responder)(...exchange));
    },
  };
}
