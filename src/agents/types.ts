import type { Readable, Writable } from 'node:stream';
import { RunthroughError } from '../base/errors.js';
import { numberAt } from '../base/json.js';
import type { Usage } from '../base/usage.js';
import type { ToolListing } from '../runtime/tools/call.js';
import type { CommandPurpose } from '../sandbox/policy.js';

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
  | { kind: 'remove'; path: string }
  | { kind: 'shell'; command: string; seconds?: number }
  | { kind: 'fetch'; url: string }
  | { kind: 'search'; query: string };

/** A refusal, or the values that replace the model's input, so that exactly what was checked is carried out. */
export type PermissionResult = { refused: string } | { path?: string; text?: string; command?: string };

/** What a call of one of Runthrough's tools gives the agent. An image's `data` is in base 64. */
export interface ToolOutput {
  text: string;
  failed: boolean;
  images?: { data: string; mimeType: string }[];
}

/** One of Runthrough's tools. */
export interface HostTool extends ToolListing {
  /** It is left out for a program that has its own tools to read, write and run. */
  basic?: boolean;
  /** It acts on the run, so a subagent does not get it. */
  isWorkflowTool?: boolean;
}

/** A helper that the project defines, to which an agent can hand a task. */
export interface Subagent {
  name: string;
  description: string;
  prompt: string;
  /** By Claude Code's names. Without them, it has every tool but the workflow's. */
  tools?: string[];
  disallowedTools?: string[];
  /** Only a definition for Claude Code has one. */
  model?: string;
}

/** A program to run in the sandbox for as long as a session lasts. */
export interface ProgramRequest extends Pick<CommandPurpose, 'files' | 'hosts' | 'ports'> {
  argv: string[];
  env: NodeJS.ProcessEnv;
  /** Temporary folders, which must go even if this process is killed. */
  tempDirs?: string[];
  /** Whether it may change files itself. It then runs only while the audit does. */
  writes: boolean;
}

/** A program that runs in the sandbox. */
export interface SandboxedProgram {
  stdin: Writable;
  stdout: Readable;
  /** How it ended, with the end of its error output. The text follows its name in a message. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

/** All that a guarded agent can reach. */
export interface ToolHost {
  tools: HostTool[];
  hasShell: boolean;
  hasWeb?: boolean;
  /** If set, Claude Code gets no tool that writes. Writes by any program are still checked. */
  isReadOnly?: boolean;
  call(tool: string, args: unknown): Promise<ToolOutput>;
  authorize(request: ToolRequest): Promise<PermissionResult>;
  /** Present if the project has hooks for after a call of the program's own file tools. Gives their text for the agent. */
  afterToolUse?(request: ToolRequest): Promise<string>;
  /** Starts the agent program itself in the sandbox, unless that is off. */
  startAgent?(request: ProgramRequest): Promise<SandboxedProgram>;
}

/** How to open an agent session. */
export interface SessionSpec {
  cwd: string;
  /** Environment variables that mark the program, and the commands that it runs, as an agent's. */
  marks?: Record<string, string>;
  /** Without a host, the program runs unguarded, on the settings that it finds in `cwd` and its home. */
  host?: ToolHost;
  /** The person's own checkout, where the program's local settings are. */
  projectHome?: string;
  /** The text of one of the project's settings files for agents, as it was when the run began. */
  projectFile?(name: string): string | undefined;
  /** Added to the program's own system prompt, where a compaction keeps it. */
  systemPrompt?: string;
  /** The project's subagents, and what every subagent is told. Without this, the agent cannot start one. */
  subagents?: { defined: Subagent[]; systemPrompt: string };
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
  /** What it reports while it works, and so can be limited in. */
  reports: ('tokens' | 'cost')[];
  /** Whether it has a tool that starts subagents, gets ours, or cannot have any. Default: it gets ours. */
  subagentTool?: 'own' | 'none';
  /** The person's own instruction files for it. One that ends in a slash is a folder of them. */
  personalInstructions?: string[];
  open(spec: SessionSpec): Promise<AgentSession>;
}

/** An agent failed. `setup` needs a person: the program is missing, too old or logged out. Other kinds may be transient. */
export class AgentFailure extends RunthroughError {
  /** For a `usage_limit`, `resetsAt` is when it ends, in milliseconds since 1970, if the program says. */
  constructor(
    readonly kind: 'setup' | 'model' | 'program' | 'budget' | 'usage_limit',
    message: string,
    readonly resetsAt?: number,
  ) {
    super('agent', message);
  }
}

/** Classifies an error from a model's API by its text, for a program that gives nothing else. */
export function modelFailure(message: string): AgentFailure {
  if (/no api key|no model|\/login|^401\b|unauthorized|authentication required/i.test(message))
    return new AgentFailure('setup', message);
  const isLimit = /\b429\b|(rate|usage)[ _-]?limit|too many requests/i.test(message);
  // Waiting does not refill an account.
  if (!isLimit || /insufficient.quota|billing|credit/i.test(message)) return new AgentFailure('model', message);
  const [, amount, unit = ''] = /(?:again|resets?|retry) (?:in|after) ~?([\d.]+) ?(ms|s|m|h)/i.exec(message) ?? [];
  const ms = Number(amount) * ({ ms: 1, s: 1000, m: 60_000, h: 3_600_000 }[unit.toLowerCase()] ?? 0);
  return new AgentFailure('usage_limit', message, ms >= 0 ? Date.now() + ms : undefined);
}
