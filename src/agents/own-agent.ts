import type { Readable, Writable } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { explained, messageOf } from '../base/errors.js';
import { inTurn } from '../base/in-turn.js';
import type { Runtime } from '../runtime/runtime.js';
import { refusal, type ToolResult } from '../runtime/tools.js';
import { projectStaffing } from '../workflow/project-file.js';
import { mcpServer } from './mcp-server.js';
import { isFileTool, toolsOf, useFileTool } from './toolset.js';
import { Workplace } from './workplace.js';

const INSTRUCTIONS = `These tools take you through a run of a workflow. Call status for the task document of the current \
phase, do what it says, and call complete. A person answers reviews and questions elsewhere: when the run waits for \
one, say so and stop, and call status again when you are asked to go on.`;
const POLL_MS = 500;

/** Serves a run's tools to an MCP client, until its input ends. */
export async function serveTools(runtime: Runtime, id: string, input: Readable, output: Writable): Promise<void> {
  const driver = runtime.driver(id);
  const kept = projectStaffing(runtime.root).agent_env;
  const stop = new AbortController();
  const queue = inTurn();
  const use = async (tool: string, args: unknown): Promise<ToolResult> => {
    if (!isFileTool(tool)) return runtime.call(id, tool, args);
    const place = new Workplace(await driver.guard(), driver.journal.folder.project, kept);
    return useFileTool(place, tool, args, stop.signal);
  };
  const list = async () => (await toolsOf(driver, await driver.journal.read())).tools;
  const call = async (tool: string, args: unknown): Promise<{ text: string; failed: boolean }> => {
    const { text, outcome } = await queue(() => use(tool, args)).catch((error) => refusal(messageOf(explained(error))));
    await announce();
    return { text, failed: outcome !== 'accepted' };
  };
  const server = mcpServer({ list, call }, INSTRUCTIONS);

  // Each phase has tools of its own, and a reviewer may move the run at any time.
  let { phase } = (await driver.view()).run.state;
  const announce = async (): Promise<void> => {
    const before = phase;
    phase = (await driver.journal.read().catch(() => undefined))?.state.phase ?? phase;
    if (phase !== before) await server.sendToolListChanged().catch(() => {});
  };
  const timer = setInterval(announce, POLL_MS);
  const ended = new Promise((resolve) => input.on('end', resolve).on('close', resolve));
  await server.connect(new StdioServerTransport(input, output));
  await ended;
  clearInterval(timer);
  // A client may close its end while it still waits for answers.
  await new Promise(setImmediate);
  await queue(() => new Promise((resolve) => setTimeout(resolve, 50)));
}
