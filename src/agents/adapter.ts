import type { ToolGateway } from './transport/gateway.js';
import type { AgentProcess } from './transport/message-stream.js';
import { type Agent, AgentFailure, type ProgramRequest, type SessionSpec, type ToolRequest } from './types.js';

/** What an adapter needs in order to start its program once. */
export interface AgentLaunch extends SessionSpec {
  model?: string;
  env: NodeJS.ProcessEnv;
  /** A temporary folder for this session's settings files. */
  scratch: string;
  /** Set whenever `host` is. */
  gateway?: ToolGateway;
  /** Starts the program with `env` added to its environment, by default in `cwd`. */
  start(args: string[], env?: NodeJS.ProcessEnv, folder?: string): AgentProcess;
  /** Starts it in the sandbox, if there is one. The request's `argv` are its arguments, and `env` is all that it adds. */
  startInSandbox?(request: ProgramRequest): Promise<AgentProcess>;
}

/** A program that has started and can be prompted. */
export interface RunningAgent {
  prompt(text: string): Promise<void>;
  /** Lets a busy program report what it has spent, before it is stopped. */
  interrupt?(): Promise<void>;
  /** Called once the program has ended. */
  cleanUp?(): void;
}

/** A tool call as a program's model would make it. */
export interface NativeCall {
  tool: string;
  namespace?: string;
  args: unknown;
}

/** Everything that is specific to one agent program. An adapter knows nothing about runs. */
export interface AgentAdapter {
  name: string;
  title: string;
  command: string;
  /** Its npm package, the oldest version of it that has been tried, and whether it needs its install script. */
  package?: { name: string; version: string; hasInstallScript?: boolean };
  /** How to log in. */
  login: string;
  reports: Agent['reports'];
  hasSubagentTool?: boolean;
  /** Variables that the person's settings name for the login, which the program gets even if they look secret. */
  loginVariables?(env: NodeJS.ProcessEnv, projectHome: string): string[];
  /** Why the program could not be guarded on this machine, as far as its files show. */
  obstacle?(env: NodeJS.ProcessEnv): string | undefined;
  /** Where a person keeps instructions for this program that it does not load by itself when guarded. */
  personalInstructions?(env: NodeJS.ProcessEnv): string[];
  mustReadBeforeWrite?: boolean;
  /** False if the program's own tool would alter or reject this write. `before` is the file's current content. */
  writesExactly?(path: string, text: string, before?: Buffer): boolean;
  /** Matches the result of a call that a hook, a permission or the sandbox stopped, where no event reports that. */
  denialPattern?: RegExp;
  connect(launch: AgentLaunch): Promise<RunningAgent>;
  /** Sets up an empty home for a model at `url`, with no retries and no other traffic. */
  configureForTest(home: string, url: string, cwd?: string): { env: Record<string, string>; model: string };
  /** The call of the program's own tool for a request, if it has such a tool. */
  nativeCall(
    request: Extract<ToolRequest, { kind: 'read' | 'write' | 'shell' }>,
    isGuarded: boolean,
  ): NativeCall | undefined;
  /** The call of one of Runthrough's tools, as this program names it. */
  hostToolCall(tool: string, args: unknown): NativeCall;
}

/** The API key that programs send to the scripted model. */
export const DUMMY_KEY = 'dummy-key-of-the-scripted-model';

/** Adds the program's name to a failure, and how to log in if that is the cause. */
export function withRemedy({ title, login }: AgentAdapter, failure: AgentFailure): AgentFailure {
  const { kind, message } = failure;
  if (kind === 'setup')
    return new AgentFailure(kind, `${title} is not logged in, or has no model. ${login}\nIt said: ${message}`);
  if (kind === 'usage_limit')
    return new AgentFailure(kind, `${title} has reached a usage limit: ${message}`, failure.resetsAt);
  return kind === 'model' ? new AgentFailure(kind, `${title} got no reply from its model: ${message}`) : failure;
}
