import type { AgentName } from '../workflow/load/agent-settings.js';
import type { ToolGateway } from './transport/gateway.js';
import type { JsonLinesProcess } from './transport/json-lines-process.js';
import { AgentFailure, type SessionSpec, type ToolRequest } from './types.js';

/** What an adapter needs in order to start its program once. */
export interface AgentLaunch extends SessionSpec {
  model?: string;
  env: NodeJS.ProcessEnv;
  /** A temporary folder for this session's settings files. */
  scratch: string;
  /** Set whenever `host` is. */
  gateway?: ToolGateway;
  start(args: string[], env?: NodeJS.ProcessEnv): JsonLinesProcess;
}

/** A program that has started and can be prompted. */
export interface RunningAgent {
  prompt(text: string): Promise<void>;
  /** Lets a busy program report what it has spent, before it is stopped. */
  interrupt?(): Promise<void>;
}

/** A tool call as a program's model would make it. */
export interface NativeCall {
  tool: string;
  namespace?: string;
  args: unknown;
}

/** Everything that is specific to one agent program. An adapter knows nothing about runs. */
export interface AgentAdapter {
  name: AgentName;
  title: string;
  command: string;
  /** The npm package, and the oldest version of it that has been tried. */
  package: string;
  version: string;
  /** How to log in. */
  login: string;
  reportsCost: boolean;
  /** Variables that the person's settings name for the login, which the program gets even if they look secret. */
  loginVariables?(env: NodeJS.ProcessEnv): string[];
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
  nativeCall(request: Exclude<ToolRequest, { kind: 'edit' }>, isGuarded: boolean): NativeCall | undefined;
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
  return kind === 'model' ? new AgentFailure(kind, `${title} got no reply from its model: ${message}`) : failure;
}
