import { randomUUID } from 'node:crypto';
import type { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { type Responder, sendJson, serveLoopback } from '../base/loopback.js';
import type { Toolbox } from './mcp-server.js';

/** Where a program's hook, extension or MCP client reaches its desk. The token grants the agent's powers, and no more. */
export interface Gateway {
  /** Answers each POST to a path with JSON. Returns its URL. */
  route(path: string, answer: (body: unknown) => unknown): string;
  /** Serves these tools over MCP. Returns the URL. */
  mcp(toolbox: Toolbox): Promise<string>;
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
    async mcp(toolbox) {
      const [{ mcpServer }, http] = await Promise.all([
        import('./mcp-server.js'),
        import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
      ]);
      // A program may connect more than once: each of Codex's helper agents does.
      const clients = new Map<unknown, StreamableHTTPServerTransport>();
      return add('/mcp', async (request, response, body) => {
        let transport = clients.get(request.headers['mcp-session-id']);
        if (!transport) {
          const fresh = new http.StreamableHTTPServerTransport({
            sessionIdGenerator: randomUUID,
            enableJsonResponse: true,
            onsessioninitialized: (id) => void clients.set(id, fresh),
          });
          await mcpServer(toolbox).connect(fresh);
          transport = fresh;
        }
        await transport.handleRequest(request, response, body);
      });
    },
  };
}
