import type { Readable, Writable } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { messageOf, toUserError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Run } from '../../engine/commands.js';
import { prepareSandbox } from '../../runtime/guard/preflight.js';
import { registerMcpClient } from '../../runtime/guard/process-origin.js';
import { mayRunCommands } from '../../runtime/guard/shell-rules.js';
import type { Runtime } from '../../runtime/runtime.js';
import { refusal, type ToolListing, type ToolResult } from '../../runtime/tools/call.js';
import { projectAgentSettings } from '../../workflow/load/project-file.js';
import { mcpServer } from '../transport/mcp-server.js';
import { McpClientAudit } from './client-audit.js';
import { McpWorkingCopy } from './client-copy.js';
import { GuardedFolder } from './guarded-folder.js';
import { isFileTool, toolsOf, useFileTool } from './toolset.js';

const INSTRUCTIONS = `These tools take you through a run of a workflow. Call status to get the task document of the current \
phase, do what it says, and call complete. A person answers reviews and questions elsewhere: when the run waits for \
one, say so and stop, and call status again when you are asked to go on.`;

/** Serves a run's tools to an MCP client, until its input ends. */
export async function serveTools(runtime: Runtime, id: string, input: Readable, output: Writable): Promise<void> {
  const handle = runtime.handle(id);
  const allowedEnv = projectAgentSettings(runtime.root).agent_env;
  const stop = new AbortController();
  const queue = serialQueue();
  const audit = new McpClientAudit(handle);
  const copy = new McpWorkingCopy(handle);
  const use = async (tool: string, args: unknown): Promise<ToolResult> => {
    await audit.follow();
    if (!isFileTool(tool)) return audit.around(() => runtime.call(id, tool, args));
    const guard = await handle.guard();
    const work = (folder?: string): Promise<ToolResult> =>
      useFileTool(new GuardedFolder(guard, allowedEnv, folder), tool, args, stop.signal);
    return tool === 'run' && guard.phase.reads ? copy.use(work) : work();
  };
  const list = async (): Promise<ToolListing[]> => {
    const run = await handle.read();
    // Codex keeps one list for a whole turn, so it gets the tools of every phase. One that is called too early is refused.
    const others = /codex/i.test(server.getClientVersion()?.name ?? '') ? run.workflow.phases : [];
    const tools = new Map<string, ToolListing>();
    for (const phase of [run.state.phase, ...others.map(({ id }) => id)])
      for (const tool of (await toolsOf(handle, { ...run, state: { ...run.state, phase } })).tools)
        tools.set(tool.name, tool);
    return [...tools.values()];
  };
  const call = async (tool: string, args: unknown): Promise<{ text: string; failed: boolean }> => {
    const { text, outcome } = await queue(() => use(tool, args)).catch((error) =>
      refusal('tool_failed', messageOf(toUserError(error))),
    );
    await announce();
    return { text, failed: outcome !== 'accepted' };
  };
  const server = mcpServer({ list, call }, INSTRUCTIONS);

  // Each phase has tools of its own, and a reviewer may move the run at any time.
  const toolsKey = (run: Run): string => `${run.state.phase} ${mayRunCommands(run)}`;
  const { run } = await handle.view();
  let offered = toolsKey(run);
  const announce = async (): Promise<void> => {
    const before = offered;
    offered = await handle.read().then(toolsKey, () => before);
    if (offered !== before) await server.sendToolListChanged().catch(() => {});
  };
  const unregister = registerMcpClient(handle.project);
  await prepareSandbox(handle, run);
  // An error here recurs in the next call, which reports it.
  const follow = (): Promise<void> => queue(() => audit.follow()).catch(() => {});
  await follow();
  const closed = new AbortController();
  void (async () => {
    for await (const _ of handle.changes(closed.signal)) await announce().then(follow);
  })();
  const ended = new Promise((resolve) => input.on('end', resolve).on('close', resolve));
  await server.connect(new StdioServerTransport(input, output));
  await ended;
  closed.abort();
  // A client may close its end while it still waits for answers.
  await new Promise(setImmediate);
  await queue(() => new Promise((resolve) => setTimeout(resolve, 50)));
  await queue(async () => copy.remove());
  await queue(() => audit.end()).finally(unregister);
}
