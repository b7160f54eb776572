import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { packageManifest } from '../../base/fs/package-root.js';
import type { ToolListing } from '../../runtime/tools/call.js';
import { SERVER } from '../adapter.js';
import type { ToolHost } from '../types.js';

export interface McpTools {
  list(): ToolListing[] | Promise<ToolListing[]>;
  /** `meta` is what the client says about the call. */
  call(tool: string, args: unknown, meta: unknown): ReturnType<ToolHost['call']>;
}

/** Claude Code would otherwise put a long result, such as the task document, in a file that the guard hides. */
const _meta = { 'anthropic/maxResultSizeChars': 200_000 };

/** The SDK's own is slow to set up, and is for questions to the client, which this server never asks. */
const jsonSchemaValidator = {
  getValidator(): never {
    throw new Error('This server asks its client nothing.');
  },
};

/** An MCP server for these tools, which is yet to be connected to a transport. */
export function mcpServer(toolbox: McpTools, instructions?: string): Server {
  const about = { name: SERVER, version: packageManifest().version };
  const server = new Server(about, {
    capabilities: { tools: { listChanged: true } },
    instructions,
    jsonSchemaValidator,
  });
  server.setRequestHandler(ListToolsRequestSchema, async () => ({
    tools: (await toolbox.list()).map(({ name, description, args }) => {
      return { name, description, inputSchema: { ...(args as object), type: 'object' as const }, _meta };
    }),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const { text, failed } = await toolbox.call(params.name, params.arguments ?? {}, params._meta);
    return { content: [{ type: 'text', text }], isError: failed };
  });
  return server;
}
