import type { Shard } from '../scenario/load/shard.js';
import type { Output } from './output.js';

/** Every command's flags, by commander's names for them. */
export interface Flags {
  id?: string;
  tier?: string;
  skip?: string[];
  note?: string;
  text?: string;
  phase?: string;
  seq?: number;
  review?: number;
  widget?: string;
  choose?: string[];
  none?: boolean;
  confirm?: string;
  other?: string;
  control?: 'back' | 'exit';
  run?: string;
  filter?: string;
  list?: boolean;
  keep?: boolean;
  verbose?: boolean;
  worktree?: boolean;
  agent?: string;
  model?: string;
  agentPath?: string;
  wait?: boolean;
  maxTurns?: number;
  maxSeconds?: number;
  maxTokens?: number;
  maxCost?: number;
  live?: boolean;
  repeat?: number;
  interactive?: boolean;
  strict?: boolean;
  out?: string;
  workflow?: string;
  maxStates?: number;
  coverage?: boolean;
  mutate?: boolean;
  /** From 0 to 1. */
  minScore?: number;
  suggest?: string;
  update?: boolean;
  junit?: string;
  html?: string;
  github?: boolean;
  watch?: boolean;
  bail?: boolean;
  shard?: Shard;
  port?: number;
  host?: string;
  read?: string;
  write?: string;
  command?: string;
  registry?: string;
  surface?: string;
  python?: string;
  issue?: string;
  poll?: number;
  complete?: boolean;
  withPrivate?: boolean;
  page?: boolean;
  allowHost?: string[];
  workspace?: string;
  format?: 'markdown' | 'mschema' | 'json';
  local?: boolean;
  kind?: string;
  limit?: number;
  file?: string;
  explain?: boolean;
  check?: boolean;
  base?: string;
  refactor?: boolean;
  mutants?: boolean;
  mutantSeconds?: number;
  timeout?: number;
  markdown?: boolean;
  stopHook?: boolean;
}

export interface Invocation {
  name: string;
  args: string[];
  flags: Flags;
  out: Output;
}

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, denied: 4 } as const;

/** Resolves to the exit code. */
export type Handler = (invocation: Invocation) => Promise<number>;

/** Each command's code is loaded only when it is asked for. */
export type Load = () => Promise<{ default: Handler }>;
