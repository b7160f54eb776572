import type { Readable, Writable } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { messageOf, toUserError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import { runForAgent } from '../../runtime/choose-run.js';
import { prepareSandbox } from '../../runtime/guard/preflight.js';
import { registerMcpClient } from '../../runtime/guard/process-origin.js';
import { mayRunCommands } from '../../runtime/guard/shell-rules.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { refusal, type ToolListing, type ToolResult } from '../../runtime/tools/call.js';
import { hasChildren, workflowTree } from '../../workflow/children.js';
import { projectAgentSettings } from '../../workflow/load/project-file.js';
import { mcpServer } from '../transport/mcp-server.js';
import { McpClientAudit } from './client-audit.js';
import { McpWorkingCopy } from './client-copy.js';
import { GuardedFolder } from './guarded-folder.js';
import { isFileTool, toolsOf, useFileTool } from './toolset.js';

const INSTRUCTIONS = `These tools take you through a run of a workflow. Call status to get the task document of the current \
phase, do what it says, and call complete. A person answers reviews and questions elsewhere: when the run waits for \
one, say so and stop, and call status again when you are asked to go on.`;

const NEXT_RUN = 'That was a child run, and the larger run goes on. Call `status` for your next task document.';

/** The run in which the client works now. */
interface Work {
  handle: RunHandle;
  audit: McpClientAudit;
  copy: McpWorkingCopy;
}

/** Serves a run's tools to an MCP client, until its input ends. */
export async function serveTools(runtime: Runtime, id: string, input: Readable, output: Writable): Promise<void> {
  const top = runtime.handle(id);
  const allowedEnv = projectAgentSettings(runtime.root).agent_env;
  const stop = new AbortController();
  const queue = serialQueue();
  const workIn = (handle: RunHandle): Work => ({
    handle,
    audit: new McpClientAudit(handle),
    copy: new McpWorkingCopy(handle),
  });
  let current = workIn(top);
  /** The client works through the run's children one after another. */
  const followRun = async (): Promise<Work> => {
    const handle = await runForAgent(top);
    if (handle !== current.handle) {
      current.copy.remove();
      await current.audit.end();
      current = workIn(handle);
    }
    await current.audit.follow();
    return current;
  };
  const use = async (tool: string, args: unknown): Promise<ToolResult> => {
    await top.open();
    const { handle, audit, copy } = await followRun();
    if (!isFileTool(tool)) {
      const result = await audit.around(() => runtime.call(handle.latest.state.id, tool, args));
      const hasMovedOn = (await followRun()).handle !== handle && handle !== top;
      return hasMovedOn ? { ...result, text: `${result.text}\n${NEXT_RUN}` } : result;
    }
    const guard = await handle.guard();
    const work = (folder?: string): Promise<ToolResult> =>
      useFileTool(new GuardedFolder(guard, allowedEnv, folder), tool, args, stop.signal);
    return tool === 'run' && guard.phase.reads ? copy.use(work) : work();
  };
  const list = async (): Promise<ToolListing[]> => {
    const handle = await runForAgent(top);
    const run = handle.latest;
    // Codex keeps one list for a whole turn, so it gets the tools of every phase. One that is called too early is refused.
    const workflows = /codex/i.test(server.getClientVersion()?.name ?? '') ? workflowTree(top.latest.workflow) : [];
    const others = workflows.flatMap((workflow) =>
      workflow.phases.map(({ id }) => ({ workflow, state: { ...run.state, phase: id } })),
    );
    const tools = new Map<string, ToolListing>();
    for (const one of [run, ...others])
      for (const tool of (await toolsOf(handle, one)).tools) tools.set(tool.name, tool);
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
  const toolsKey = ({ latest }: RunHandle): string =>
    `${latest.state.id} ${latest.state.phase} ${mayRunCommands(latest)}`;
  const { run } = await top.view();
  let offered = toolsKey(await runForAgent(top));
  const announce = async (): Promise<void> => {
    const before = offered;
    offered = await runForAgent(top).then(toolsKey, () => before);
    if (offered !== before) await server.sendToolListChanged().catch(() => {});
  };
  const unregister = registerMcpClient(top.project);
  await prepareSandbox(top, run);
  // An error here recurs in the next call, which reports it.
  const follow = (): Promise<unknown> => queue(followRun).catch(() => {});
  await follow();
  const closed = new AbortController();
  void (async () => {
    for await (const _ of (run.workflow.phases.some(hasChildren) ? runtime : top).changes(closed.signal))
      await announce().then(follow);
  })();
  const ended = new Promise((resolve) => input.on('end', resolve).on('close', resolve));
  await server.connect(new StdioServerTransport(input, output));
  await ended;
  closed.abort();
  // A client may close its end while it still waits for answers.
  await new Promise(setImmediate);
  await queue(() => new Promise((resolve) => setTimeout(resolve, 50)));
  await queue(async () => current.copy.remove());
  await queue(() => current.audit.end()).finally(unregister);
}
