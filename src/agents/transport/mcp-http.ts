import { randomUUID } from 'node:crypto';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { RequestHandler } from '../../base/http/loopback.js';
import { type McpTools, mcpServer } from './mcp-server.js';

/** Serves tools over MCP's HTTP transport. A program may connect more than once. */
export function mcpResponder(tools: McpTools): RequestHandler {
  const clients = new Map<unknown, StreamableHTTPServerTransport>();
  const connect = async (): Promise<StreamableHTTPServerTransport> => {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: true,
      onsessioninitialized: (id) => void clients.set(id, transport),
    });
    await mcpServer(tools).connect(transport);
    return transport;
  };
  return async (request, response, body) => {
    const transport = clients.get(request.headers['mcp-session-id']) ?? (await connect());
    await transport.handleRequest(request, response, body);
  };
}
