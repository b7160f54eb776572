import { RunthroughError } from '../base/errors.js';
import { numberAt } from '../base/json.js';
import type { Usage } from '../base/usage.js';
import type { ToolListing } from '../runtime/tools/call.js';

/** The name under which each agent program knows our MCP server. */
export const MCP_SERVER_NAME = 'runthrough';

/** Reads a token count or a cost from a message. An invalid value counts as 0, because limits depend on the sum. */
export function amountAt(message: unknown, ...path: string[]): number {
  const amount = numberAt(message, ...path);
  return amount > 0 && amount <= Number.MAX_SAFE_INTEGER ? amount : 0;
}

/** What happens in a session. `usage` is the total so far, and counts a turn once its tool calls are done. */
export type AgentEvent =
  /** Which login and model the program is about to use. It comes before the first request. */
  | { type: 'login'; login: string; model: string }
  | { type: 'text'; text: string }
  | { type: 'tool'; id: string; name: string; args: unknown }
  | { type: 'result'; id: string; text: string; failed: boolean }
  /** The program's own hooks, permissions or sandbox stopped this call. */
  | { type: 'denied'; id: string }
  | { type: 'usage'; usage: Usage }
  | { type: 'retry'; text: string };

/** A replacement of one piece of text in a file. */
export interface TextEdit {
  from: string;
  to: string;
  everywhere?: boolean;
}

/** What a program is about to do with a tool of its own. */
export type ToolRequest =
  | { kind: 'read'; path: string }
  | { kind: 'write'; path: string; text: string }
  | { kind: 'edit'; path: string; edits: TextEdit[] }
  | { kind: 'shell'; command: string; seconds?: number };

/** A refusal, or the values that replace the model's input, so that exactly what was checked is carried out. */
export type PermissionResult = { refused: string } | { path?: string; text?: string; command?: string };

/** All that a guarded agent can reach. */
export interface ToolHost {
  /** Runthrough's tools. The `basic` ones are left out for a program that has its own to read, write and run. */
  tools: (ToolListing & { basic?: boolean })[];
  hasShell: boolean;
  /** If set, Claude Code gets no tool that writes. Writes by any program are still checked. */
  isReadOnly?: boolean;
  call(tool: string, args: unknown): Promise<{ text: string; failed: boolean }>;
  authorize(request: ToolRequest): Promise<PermissionResult>;
}

/** How to open an agent session. */
export interface SessionSpec {
  cwd: string;
  /** Environment variables that mark the program, and the commands that it runs, as an agent's. */
  marks?: Record<string, string>;
  /** Without a host, the program runs unguarded, on the settings that it finds in `cwd` and its home. */
  host?: ToolHost;
  /** Variables to pass to the program even though they look secret. */
  allowedEnv?: string[];
  /** The dollars that it may spend, for a program that reports its cost only at the end. */
  budget?: number;
  /** Temporary folders, which must be removed even if this process is killed. */
  tempDirs?: string[];
  emit(event: AgentEvent): void;
  /** Receives each message that the program writes, before it is turned into events. */
  onRawMessage?(message: unknown): void;
}

/** One conversation with an agent, in a context of its own. */
export interface AgentSession {
  /** Resolves when the agent ends its turn. Rejects with AgentFailure. */
  prompt(text: string): Promise<void>;
  /** Stops the program, even in mid-turn, and every process that it started. */
  close(): Promise<void>;
}

/** An agent program that is ready to start, with its model. */
export interface Agent {
  name: string;
  model?: string;
  /** Whether its usage has a cost. */
  reportsCost: boolean;
  /** The person's own instruction files for it. One that ends in a slash is a folder of them. */
  personalInstructions?: string[];
  open(spec: SessionSpec): Promise<AgentSession>;
}

/** An agent failed. `setup` needs a person: the program is missing, too old or logged out. Other kinds may be transient. */
export class AgentFailure extends RunthroughError {
  constructor(
    readonly kind: 'setup' | 'model' | 'program' | 'budget',
    message: string,
  ) {
    super('agent', message);
  }
}
