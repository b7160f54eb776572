import { basename, join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import type { FileRule } from '../../sandbox/types.js';
import type { AcpSettings } from '../../workflow/settings/agent-settings.js';
import type { AgentAdapter, AgentLaunch, RunningAgent } from '../adapter.js';
import { MCP_SERVER_NAME } from '../types.js';
import { loginVariablesOf, SandboxedLogin } from './login.js';
import type { AcpSessionOptions } from './session.js';

const OWN_TOOLS = `## Your tools

You run in a sandbox. Prefer the tools of the MCP server ${MCP_SERVER_NAME} to your own: they say why something is refused, \
and only they can tick an approved file or reach a private one. If you lose sight of these rules, call \`status\`.`;

/** Settings that turn a known program's own tools off, and give it the system prompt. */
export interface Lockdown {
  env: NodeJS.ProcessEnv;
  files: FileRule[];
  extension: AcpSessionOptions['extension'];
}

/** The adapter for any program that speaks the Agent Client Protocol. It need not ask first, so all of it runs in the sandbox. */
export function acpAdapter(settings: AcpSettings, lockDown?: (launch: AgentLaunch) => Lockdown): AgentAdapter {
  const [command = ''] = settings.acp;
  const name = basename(command);
  return {
    name,
    title: name,
    command,
    login: 'Log in to it, and name its files, variables and hosts under "login", "env" and "hosts", beside "acp".',
    reports: [],
    loginVariables: (env) => loginVariablesOf(settings, env),
    connect: (launch) => connect(launch, name, settings, launch.host && lockDown?.(launch)),
    configureForTest() {
      throw new RunthroughError('usage', `Runthrough cannot point ${name} at a scripted model.`);
    },
    nativeCall: () => undefined,
    hostToolCall: (tool, args) => ({ tool: `${MCP_SERVER_NAME}_${tool}`, args }),
  };
}

async function connect(
  launch: AgentLaunch,
  title: string,
  settings: AcpSettings,
  lockdown?: Lockdown,
): Promise<RunningAgent> {
  const { host, gateway, startInSandbox } = launch;
  const args = settings.acp.slice(1);
  const url = host && gateway?.mcp({ list: () => host.tools, call: host.call });
  const login = startInSandbox && new SandboxedLogin(settings, launch.env, launch.scratch);
  const { env, files = [], hosts, ports = [] } = login?.access ?? {};
  const child =
    (await startInSandbox?.({
      argv: args,
      env: { ...env, ...lockdown?.env },
      files: [...files, ...(lockdown?.files ?? [])],
      hosts,
      ports: [...ports, ...(url ? [Number(new URL(url).port)] : [])],
      writes: !lockdown,
    })) ?? launch.start(args, lockdown?.env);

  const servers: AcpSessionOptions['servers'] = (hasHttp) => {
    if (!url || !gateway) return [];
    const { Authorization } = gateway.headers;
    if (hasHttp)
      return [{ type: 'http', name: MCP_SERVER_NAME, url, headers: [{ name: 'Authorization', value: Authorization }] }];
    const relay = [join(packageRoot(), 'dist/mcp-relay.cjs'), url];
    return [
      {
        name: MCP_SERVER_NAME,
        command: process.execPath,
        args: relay,
        env: [{ name: 'GATEWAY', value: Authorization }],
      },
    ];
  };
  const preamble = host && !lockdown ? `${launch.systemPrompt ?? ''}\n\n${OWN_TOOLS}\n\n` : undefined;
  // The SDK is slow to load, so it loads while the program starts.
  const { openSession } = await import('./session.js');
  const session = await openSession(launch, child, { title, servers, preamble, extension: lockdown?.extension });
  return { ...session, cleanUp: () => login?.keepRefreshedTokens() };
}
