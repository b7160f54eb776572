import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RequestHandler, sendJson, serveLoopback } from '../../base/http/loopback.js';
import type { McpTools } from './mcp-server.js';

/** The local server through which a program reaches its ToolHost. Its token grants only what the agent may do. */
export interface ToolGateway {
  /** Answers each POST to a path with JSON. Returns its URL. */
  route(path: string, answer: (body: unknown) => unknown): string;
  /** Serves these tools over MCP. Returns the URL. */
  mcp(tools: McpTools): string;
  headers: { Authorization: string };
  close(): Promise<void>;
}

/** Starts a gateway with no routes, on a free loopback port. */
export async function openGateway(): Promise<ToolGateway> {
  const token = randomUUID();
  const routes = new Map<string, RequestHandler>();
  const server = await serveLoopback((request, response, body) => {
    const respond = routes.get(request.url ?? '');
    if (respond && request.method === 'POST') return respond(request, response, body);
    return sendJson(response, respond ? 405 : 404, { error: 'There is nothing here.' });
  }, token);
  const add = (path: string, respond: RequestHandler): string => {
    routes.set(path, respond);
    return server.url + path;
  };
  return {
    headers: { Authorization: `Bearer ${token}` },
    close: server.close,
    route: (path, answer) => add(path, async (_, response, body) => sendJson(response, 200, await answer(body))),
    mcp(tools) {
      // The SDK is slow to load, so it loads while the program starts.
      const responder = sleep(0).then(async () => (await import('./mcp-http.js')).mcpResponder(tools));
      responder.catch(() => {});
      return add('/mcp', async (...exchange) => (await responder)(...exchange));
    },
  };
}
