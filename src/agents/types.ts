import { RunthroughError } from '../base/errors.js';
import { numberAt } from '../base/json.js';
import type { ToolListing } from '../runtime/tools/call.js';

export interface Usage {
  /** Replies of the model. */
  turns: number;
  /** Tokens, cached ones included. */
  input: number;
  output: number;
  /** In US dollars, if the program reckons it. */
  cost?: number;
}

export const NO_USAGE: Usage = { turns: 0, input: 0, output: 0 };

/** Tokens or dollars in a program's message. What could not be either counts as none, since a limit rests on their sum. */
export function amountAt(message: unknown, ...path: string[]): number {
  const amount = numberAt(message, ...path);
  return amount > 0 && amount <= Number.MAX_SAFE_INTEGER ? amount : 0;
}

export function addUsage(a: Usage, b: Usage): Usage {
  const cost = a.cost === undefined && b.cost === undefined ? undefined : (a.cost ?? 0) + (b.cost ?? 0);
  return { turns: a.turns + b.turns, input: a.input + b.input, output: a.output + b.output, cost };
}

/** `usage` is the session's total. It counts a turn once that turn's tool calls are done. */
export type AgentEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; id: string; name: string; args: unknown }
  | { type: 'result'; id: string; text: string; failed: boolean }
  /** The program's own hooks, permissions or sandbox stopped this call. */
  | { type: 'denied'; id: string }
  | { type: 'usage'; usage: Usage }
  | { type: 'retry'; text: string };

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

/** An allowed deed is done with these values in place of the model's, so that what was ruled on is what happens. */
export type PermissionResult = { refused: string } | { path?: string; text?: string; command?: string };

/** All that a guarded agent can reach. */
export interface ToolHost {
  /** Ours. Those that are `basic` are left out for a program whose own tools read, write and run. */
  tools: (ToolListing & { basic?: boolean })[];
  hasShell: boolean;
  /** Claude Code is then given no tool that writes. Any program's writes are still ruled on. */
  isReadOnly?: boolean;
  call(tool: string, args: unknown): Promise<{ text: string; failed: boolean }>;
  authorize(request: ToolRequest): Promise<PermissionResult>;
}

export interface SessionSpec {
  cwd: string;
  /** For the commands that it runs too. */
  marks?: Record<string, string>;
  /** Without one, the program runs unguarded, on the settings that it finds in `cwd` and its home. */
  host?: ToolHost;
  /** Variables that look secret, and that the program keeps. */
  allowedEnv?: string[];
  /** The dollars that it may spend, for a program that tells its cost only at the end. */
  budget?: number;
  /** Temporary folders, which must go even if this process is killed. */
  tempDirs?: string[];
  emit(event: AgentEvent): void;
  /** Gets each message of the program's own stream. */
  onRawMessage?(message: unknown): void;
}

/** One context of one agent. */
export interface AgentSession {
  /** Resolves when the agent ends its turn. Rejects with AgentFailure. */
  prompt(text: string): Promise<void>;
  /** Stops it, busy or not, with all that it started. */
  close(): Promise<void>;
}

/** An agent program that is ready to start, with its model. */
export interface Agent {
  name: string;
  model?: string;
  /** Whether its usage has a cost. */
  reportsCost: boolean;
  open(spec: SessionSpec): Promise<AgentSession>;
}

/** `setup` is for a person to mend: a program that is missing, too old or logged out. The others may pass. */
export class AgentFailure extends RunthroughError {
  constructor(
    readonly kind: 'setup' | 'model' | 'program' | 'budget',
    message: string,
  ) {
    super('agent', message);
  }
}
