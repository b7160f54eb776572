import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import { messageOf } from '../../base/errors.js';
import { packageManifest } from '../../base/fs/package-root.js';
import { fetchFrom } from '../../base/http/proxied-fetch.js';
import { field, listAt, textAt } from '../../base/json.js';
import { AgentFailure, MCP_SERVER_NAME, type SandboxedProgram, type ToolOutput } from '../types.js';
import type { McpServerSettings } from './mcp-settings.js';

/** A server that starts with npx or uvx may first have to download itself. */
const START_MS = 120_000;
const CALL_MS = 600_000;

/** A connection to one of the project's MCP servers. */
export class McpConnection {
  readonly tools: Tool[] = [];
  private readonly client = new Client({ name: MCP_SERVER_NAME, version: packageManifest().version });

  private constructor(private readonly program?: SandboxedProgram) {}

  /** Talks to `program`, or else to the server's URL. Rejects with AgentFailure. */
  static async open(
    server: McpServerSettings,
    env: NodeJS.ProcessEnv,
    program?: SandboxedProgram,
  ): Promise<McpConnection> {
    const connection = new McpConnection(program);
    const { client, tools } = connection;
    try {
      // The SDK's client for stdio insists on starting the program itself. The transport of its server takes any two streams.
      const transport = program
        ? new StdioServerTransport(program.stdout, program.stdin)
        : remoteTransport(server, env);
      await connection.unlessEnded(client.connect(transport, { timeout: START_MS }));
      for (let cursor: string | undefined, isLast = !client.getServerCapabilities()?.tools; !isLast; ) {
        const page = await connection.unlessEnded(client.listTools({ cursor }));
        tools.push(...page.tools);
        isLast = !page.nextCursor || page.nextCursor === cursor;
        cursor = page.nextCursor;
      }
      return connection;
    } catch (error) {
      await connection.close();
      const cause = messageOf(field(error, 'cause') ?? error);
      throw new AgentFailure('setup', `The MCP server "${server.name}" did not start. ${cause}`);
    }
  }

  /** What the server wants an agent to know about its tools. */
  get instructions(): string | undefined {
    return this.client.getInstructions();
  }

  async call(name: string, args: unknown, signal: AbortSignal): Promise<ToolOutput> {
    try {
      const params = { name, arguments: Object(args) };
      const result = await this.unlessEnded(this.client.callTool(params, undefined, { timeout: CALL_MS, signal }));
      const blocks = listAt(result, 'content');
      const texts = blocks.map((one) => textAt(one, 'text') || textAt(one, 'resource', 'text') || textAt(one, 'uri'));
      return {
        text: texts.filter(Boolean).join('\n') || JSON.stringify(result.structuredContent ?? 'Done.'),
        failed: result.isError === true,
        images: blocks
          .filter((one) => field(one, 'type') === 'image')
          .map((one) => ({ data: textAt(one, 'data'), mimeType: textAt(one, 'mimeType') })),
      };
    } catch (error) {
      return { text: `${name} failed: ${messageOf(error)}`, failed: true };
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.client.close(), this.program?.stop()]);
  }

  private unlessEnded<T>(work: Promise<T>): Promise<T> {
    const ended = this.program?.ended.then((how) => Promise.reject(new Error(`It ${how}`)));
    return ended ? Promise.race([work, ended]) : work;
  }
}

function remoteTransport({ url, isSse, headers }: McpServerSettings, env: NodeJS.ProcessEnv): Transport {
  const options = { requestInit: { headers }, fetch: fetchFrom(env) };
  return isSse
    ? new SSEClientTransport(new URL(url), options)
    : new StreamableHTTPClientTransport(new URL(url), options);
}
