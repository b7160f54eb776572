import { messageOf } from '../../base/errors.js';
import { textAt } from '../../base/json.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import { mayUse } from '../setup/subagents.js';
import type {
  Agent,
  AgentEvent,
  AgentSession,
  HostTool,
  SessionSpec,
  Subagent,
  ToolHost,
  ToolOutput,
} from '../types.js';

const TOOL = 'subagent';
const MAX_AT_ONCE = 8;
/** The tool of ours that does what a call of the program's own tool does. */
const EQUIVALENTS = {
  read: 'read',
  write: 'write',
  edit: 'edit',
  remove: 'remove',
  shell: 'run',
  fetch: 'web_fetch',
  search: 'web_fetch',
};

/** Opens a session that can start the project's subagents. Each is another session of that program, on the same host. */
export async function openWithSubagents(agent: Agent, spec: SessionSpec & { host: ToolHost }): Promise<AgentSession> {
  const { host, subagents } = spec;
  if (agent.subagentTool !== undefined || !subagents?.defined.length) return agent.open(spec);
  const running = new Set<AgentSession>();
  const used = new Map<object, Usage>();
  const emitFor = (key: object) => (event: AgentEvent) => {
    if (event.type !== 'usage') return spec.emit(event);
    used.set(key, event.usage);
    spec.emit({ type: 'usage', usage: [...used.values()].reduce(addUsage, NO_USAGE) });
  };

  const delegate = async (args: unknown): Promise<ToolOutput> => {
    const subagent = subagents.defined.find(({ name }) => name === textAt(args, 'name'));
    const task = textAt(args, 'task');
    if (!subagent || !task) return { text: "Give a task, and a name from this tool's description.", failed: true };
    if (running.size >= MAX_AT_ONCE) return { text: `At most ${MAX_AT_ONCE} subagents work at once.`, failed: true };
    let answer = 'The subagent said nothing.';
    const forward = emitFor({});
    const session = await agent.open({
      ...spec,
      host: limitedTo(subagent, host),
      systemPrompt: `${subagent.prompt}\n\n${subagents.systemPrompt}`,
      emit(event) {
        if (event.type === 'text') answer = event.text;
        forward(event);
      },
    });
    running.add(session);
    try {
      await session.prompt(task);
      return { text: answer, failed: false };
    } catch (error) {
      return { text: `The subagent failed: ${messageOf(error)}`, failed: true };
    } finally {
      await session.close();
      running.delete(session);
    }
  };

  const main = await agent.open({
    ...spec,
    emit: emitFor(spec),
    host: overriding(host, {
      tools: [...host.tools, listing(subagents.defined)],
      call: (tool, args) => (tool === TOOL ? delegate(args) : host.call(tool, args)),
    }),
  });
  return {
    prompt: (text) => main.prompt(text),
    close: async () => void (await Promise.all([main, ...running].map((session) => session.close()))),
  };
}

function listing(subagents: Subagent[]): HostTool {
  const about = subagents.map(({ name, description }) => `- ${name}: ${description}`);
  const properties = {
    name: { type: 'string', enum: subagents.map(({ name }) => name) },
    task: { type: 'string', description: 'All that it needs to know. It does not see your conversation.' },
  };
  return {
    name: TOOL,
    description: ["Hands a task to one of the project's subagents, and returns its answer.", ...about].join('\n'),
    args: { type: 'object', properties, required: ['name', 'task'] },
  };
}

function limitedTo(subagent: Subagent, host: ToolHost): ToolHost {
  const tools = host.tools.filter(({ name, isWorkflowTool }) => !isWorkflowTool && mayUse(subagent, name));
  const refused = `The subagent ${subagent.name} does not have that tool.`;
  return overriding(host, {
    tools,
    hasShell: host.hasShell && mayUse(subagent, 'run'),
    hasWeb: host.hasWeb && mayUse(subagent, 'web_fetch'),
    call: async (tool, args) =>
      tools.some(({ name }) => name === tool) ? host.call(tool, args) : { text: refused, failed: true },
    authorize: async (request) => (mayUse(subagent, EQUIVALENTS[request.kind]) ? host.authorize(request) : { refused }),
  });
}

function overriding(host: ToolHost, changes: Pick<ToolHost, 'tools' | 'call'> & Partial<ToolHost>): ToolHost {
  const { hasShell, hasWeb, afterToolUse, startAgent } = host;
  return { hasShell, hasWeb, afterToolUse, startAgent, authorize: (request) => host.authorize(request), ...changes };
}
