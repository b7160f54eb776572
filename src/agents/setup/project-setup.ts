import { join } from 'node:path';
import { sha256 } from '../../base/hash.js';
import { field, textAt } from '../../base/json.js';
import { fenced } from '../../base/text/markdown.js';
import { plural } from '../../base/text/plural.js';
import type { Guard } from '../../runtime/guard/guard.js';
import { truncated, wireName } from '../../runtime/tools/call.js';
import { deniedTool } from '../../sandbox/deny-rules.js';
import { settingsIn } from '../settings-file.js';
import type { GuardedFolder } from '../tools/guarded-folder.js';
import type { SandboxedPrograms } from '../tools/sandboxed-programs.js';
import { fetchPage, WEB_TOOL, whyUnfetchable } from '../tools/web.js';
import type { Agent, HostTool, Subagent, ToolOutput } from '../types.js';
import { CommittedScripts } from './committed-scripts.js';
import {
  COMMANDS,
  filesAtStart,
  HOOK_FILES,
  type InstructionFile,
  isSettings,
  NOT_LOADED,
  SUBAGENTS,
} from './files.js';
import { callsOfTool, type HookCall } from './hook-calls.js';
import { HOOK_EVENTS, hooksIn } from './hook-settings.js';
import { HookRunner } from './hooks.js';
import { Instructions } from './instructions.js';
import { INSTRUCTIONS_TOOL, readInstructions } from './instructions-tool.js';
import type { McpConnection } from './mcp-client.js';
import { expanded, type McpServerSettings, serversIn, serversOf } from './mcp-settings.js';
import { subagentIn } from './subagents.js';

/** Model APIs allow 64 characters in a tool's name, and a program puts up to 17 before ours. */
const MAX_NAME = 47;
const LOCAL_SETTINGS = '.claude/settings.local.json';

interface SetupTool {
  listing: HostTool;
  /** Its name in hooks and deny rules, if it is an MCP server's. */
  mcpName?: string;
  call(args: unknown, folder: GuardedFolder): Promise<ToolOutput> | ToolOutput;
}

interface SetupOptions {
  agent: Agent;
  /** Ends whatever a hook or a tool is doing. */
  signal: AbortSignal;
  onHookFailure(text: string): void;
}

/** What one session gets of a project's set-up for agents: instructions, subagents, hooks, MCP servers and the web. */
export class ProjectSetup {
  /** Sections for the prompt. */
  readonly sections: string[];
  readonly loaded: string[];
  /** Each part that the session does not get, with the reason. */
  readonly leftOut: string[];
  readonly subagents: Subagent[] = [];
  private readonly tools = new Map<string, SetupTool>();
  private readonly connections: McpConnection[] = [];

  private constructor(
    private readonly files: InstructionFile[],
    private readonly servers: McpServerSettings[],
    private readonly scripts: CommittedScripts,
    readonly hooks: HookRunner,
    private readonly signal: AbortSignal,
    instructions: Instructions,
  ) {
    this.sections = instructions.sections;
    this.loaded = instructions.loaded;
    this.leftOut = instructions.leftOut;
    if (instructions.needsTool)
      this.add({ listing: INSTRUCTIONS_TOOL, call: (args) => readInstructions(instructions, args) });
  }

  static async of(guard: Guard, { agent, signal, onHookFailure }: SetupOptions): Promise<ProjectSetup> {
    const { phase } = guard;
    const files = await filesAtStart(guard);
    const texts = files.filter(({ name }) => !isSettings(name));
    const instructions = await Instructions.of(guard, texts, agent.personalInstructions);
    const declared = files.filter(({ name }) => HOOK_FILES.includes(name)).map(hooksIn);
    // A Stop hook asks for changes, which an agent without `writes` could not make.
    const hooks = declared
      .flatMap((one) => one.hooks)
      .filter(({ event }) => event !== 'Stop' || phase.writes.length > 0);
    const servers = serversOf(phase, files);
    const commands = [...hooks.map(({ command, args = [] }) => [command, ...args]), ...servers.map(({ argv }) => argv)];
    const scripts = await CommittedScripts.of(
      guard,
      commands.map((words) => words.join(' ')),
    );
    const runner = new HookRunner(hooks, scripts, signal, onHookFailure);
    const setup = new ProjectSetup(files, servers, scripts, runner, signal, instructions);

    for (const file of instructions.files.filter(({ name }) => SUBAGENTS.test(name))) setup.addSubagent(file, agent);
    for (const event of HOOK_EVENTS.filter((one) => runner.has(one)))
      setup.loaded.push(plural(hooks.filter((hook) => hook.event === event).length, `${event} hook`));
    const unused = serversIn(files).filter(({ name }) => !phase.mcp?.includes(name));
    setup.leftOut.push(
      ...new Set(declared.flatMap((one) => one.leftOut)),
      ...unused.map(({ name }) => `the MCP server ${name} (not in this phase's "mcp")`),
      ...files.flatMap(({ name }) => (NOT_LOADED.test(name) ? `${name} (not supported)` : [])),
    );
    if (files.some(({ name }) => COMMANDS.test(name))) setup.leftOut.push('.claude/commands/ (a person types those)');
    if (field(settingsIn(join(guard.project.home, LOCAL_SETTINGS)), 'hooks'))
      setup.leftOut.push(`the hooks in ${LOCAL_SETTINGS} (they are your own)`);
    if (phase.web) setup.addWeb();
    return setup;
  }

  get listings(): HostTool[] {
    return [...this.tools.values()].map(({ listing }) => listing);
  }

  /** The text of a settings file, as it was when the run began. */
  readonly settingsFile = (name: string): string | undefined => this.files.find((file) => file.name === name)?.text;

  /** Connects to the phase's MCP servers, and adds their tools. Rejects with AgentFailure. */
  async connect(folder: GuardedFolder, programs: SandboxedPrograms): Promise<void> {
    const { phase, project, access } = folder.guard;
    for (const declared of this.servers) {
      const { words, files } = this.scripts.resolve(declared.argv, folder.cwd);
      const server = expanded({ ...declared, argv: words }, { ...project.env, CLAUDE_PROJECT_DIR: folder.cwd });
      const { name, argv, env, url } = server;
      const isLocal = argv.length === 0 && phase.reads && (await whyUnfetchable(url, { ...access.claude, others: [] }));
      if (isLocal) {
        this.leftOut.push(`the MCP server ${name} (it runs outside the sandbox, where "reads" would not hold)`);
        continue;
      }
      const { McpConnection } = await import('./mcp-client.js');
      const program = argv.length > 0 ? await programs.start(folder, { argv, env, files, writes: true }) : undefined;
      const connection = await McpConnection.open(server, project.env, program);
      this.connections.push(connection);
      const allowed = connection.tools.filter((tool) => !deniedTool(access.claude, `mcp__${name}__${tool.name}`));
      for (const { name: own, description = '', inputSchema: args } of allowed)
        this.add({
          listing: { name: toolName(`${name}__${own}`), description, args },
          mcpName: `mcp__${name}__${own}`,
          call: (given) => connection.call(own, given, this.signal),
        });
      this.loaded.push(`the MCP server ${name} (${plural(allowed.length, 'tool')})`);
      if (connection.instructions)
        this.sections.push(
          `## About the tools that begin with ${name}__\n\n${fenced(truncated(connection.instructions))}`,
        );
    }
  }

  has(tool: string): boolean {
    return this.tools.has(tool);
  }

  /** Calls one of the tools that the set-up adds. */
  async call(tool: string, args: unknown, folder: GuardedFolder): Promise<ToolOutput> {
    const output = (await this.tools.get(tool)?.call(args, folder)) ?? {
      text: `There is no tool ${tool}.`,
      failed: true,
    };
    return tool === INSTRUCTIONS_TOOL.name ? output : { ...output, text: truncated(await folder.mask(output.text)) };
  }

  /** A call of any of Runthrough's tools, as hooks are told of it. */
  hookCalls(tool: string, args: unknown, cwd: string): HookCall[] {
    const name = this.tools.get(tool)?.mcpName;
    return name ? [{ tool_name: name, tool_input: args }] : callsOfTool(tool, args, cwd);
  }

  async close(): Promise<void> {
    await Promise.all(this.connections.map((connection) => connection.close()));
    this.scripts.remove();
  }

  private add(tool: SetupTool): void {
    this.tools.set(tool.listing.name, tool);
  }

  private addWeb(): void {
    this.loaded.push('the web');
    this.add({
      listing: WEB_TOOL,
      call: (args, { guard }) => fetchPage(textAt(args, 'url'), guard.access.claude, guard.project.env, this.signal),
    });
  }

  private addSubagent(file: InstructionFile, { subagentTool }: Agent): void {
    const subagent = subagentIn(file);
    if (subagentTool === 'none') this.leftOut.push(`${file.name} (this agent cannot start a subagent)`);
    else if (!subagent) this.leftOut.push(`${file.name} (it needs a description and a prompt)`);
    else if (!this.subagents.some(({ name }) => name === subagent.name)) {
      this.subagents.push(subagent);
      this.loaded.push(file.name);
    }
  }
}

function toolName(full: string): string {
  const name = wireName(full);
  return name.length > MAX_NAME ? `${name.slice(0, MAX_NAME - 7)}_${sha256(full).slice(0, 6)}` : name;
}
