import type { AgentName } from '../workflow/load/agent-settings.js';
import type { Gateway } from './transport/gateway.js';
import type { JsonLinesProcess } from './transport/json-lines-process.js';
import type { SessionSpec, ToolRequest } from './types.js';

/** One start of a program. */
export interface AgentLaunch extends SessionSpec {
  model?: string;
  env: NodeJS.ProcessEnv;
  /** A folder of its own, for settings. */
  scratch: string;
  /** Present with a desk. */
  gateway?: Gateway;
  start(args: string[], env?: NodeJS.ProcessEnv): JsonLinesProcess;
}

export interface AgentConnection {
  prompt(text: string): Promise<void>;
  /** Lets a busy program report what it has spent, before it is ended. */
  interrupt?(): Promise<void>;
}

/** A tool call as a program's model would make it. */
export interface NativeCall {
  tool: string;
  namespace?: string;
  args: unknown;
}

/** All that is particular to one agent program. It knows nothing of runs. */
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
  /** Whether it overwrites only a file that it has read. */
  mustReadBeforeWrite?: boolean;
  /** False for a write that its own tool would alter, or turn down. `before` is the file that is there. */
  writesExactly?(path: string, text: string, before?: Buffer): boolean;
  /** What its model is told of a call that a hook, a permission or its sandbox stopped, where no event says so. */
  denialPattern?: RegExp;
  connect(launch: AgentLaunch): Promise<AgentConnection>;
  /** Sets up an empty home for a model at `url`, with no retries and no other traffic. */
  configureForTest(home: string, url: string, cwd?: string): { env: Record<string, string>; model: string };
  /** The call that does a deed. Undefined if it has no tool of its own for that. */
  nativeCall(request: Exclude<ToolRequest, { kind: 'edit' }>, isGuarded: boolean): NativeCall | undefined;
  /** The call of one of our tools. */
  hostToolCall(tool: string, args: unknown): NativeCall;
}

/** The name of our MCP server, in each program. */
export const SERVER = 'runthrough';
export const DUMMY_KEY = 'dummy-key-of-the-scripted-model';
