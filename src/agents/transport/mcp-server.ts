import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { packageManifest } from '../../base/fs/package-root.js';
import type { ToolListing } from '../../runtime/tools/call.js';
import { MCP_SERVER_NAME, type ToolHost } from '../types.js';

/** The tools that an MCP server offers. */
export interface McpTools {
  list(): ToolListing[] | Promise<ToolListing[]>;
  /** `meta` is the request's `_meta` field. */
  call(tool: string, args: unknown, meta: unknown): ReturnType<ToolHost['call']>;
}

/** Claude Code would otherwise put a long result, such as the task document, in a file that the guard hides. */
const _meta = { 'anthropic/maxResultSizeChars': 200_000 };

/** The SDK's default validator is slow to set up, and is only for elicitation, which this server never uses. */
const jsonSchemaValidator = {
  getValidator(): never {
    throw new Error('This server does not use elicitation.');
  },
};

/** An MCP server for these tools, not yet connected to a transport. */
export function mcpServer(tools: McpTools, instructions?: string): Server {
  const about = { name: MCP_SERVER_NAME, version: packageManifest().version };
  const server = new Server(about, {
    capabilities: { tools: { listChanged: true } },
    instructions,
    jsonSchemaValidator,
  });
  server.setRequestHandler(ListToolsRequestSchema, async () => ({
    tools: (await tools.list()).map(({ name, description, args }) => {
      return { name, description, inputSchema: { ...(args as object), type: 'object' as const }, _meta };
    }),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const { text, failed, images = [] } = await tools.call(params.name, params.arguments ?? {}, params._meta);
    return {
      content: [{ type: 'text', text }, ...images.map((image) => ({ type: 'image', ...image }))],
      isError: failed,
    };
  });
  return server;
}
