import type { ProcessRequest, ProcessResult } from '../base/process/run.js';
import type { Access } from '../workflow/sandbox.js';

/** What a command finds at an absolute path. The deepest rule decides, and for one path the last. */
export interface FileRule {
  path: string;
  /**
   * `scratch` is an empty, writable folder that is discarded. `git` is one of git's folders: it is read-only, except for a
   * copy of the index that lets `git mv` and `git restore` work.
   */
  access: 'read' | 'write' | 'hidden' | 'scratch' | 'git';
  /** The host path that is shown there, if it differs from `path`. */
  source?: string;
  /** The text of a file that is shown there. */
  content?: string;
  /** No setting and no reviewer can open it. */
  isFinal?: boolean;
}

/** The connections that may enter and leave a sandbox. */
export interface NetworkPolicy {
  /** These are reached through a proxy. With `all`, the command has this machine's own network. */
  hosts: string[] | 'all';
  /** Ports of this machine's loopback that the command can reach. */
  ports: number[];
  /** Ports of the command's loopback that this machine can reach. */
  serves: number[];
}

/** The files, network and environment that one command gets. */
export interface Policy {
  /** Whatever no rule covers is read-only. */
  files: FileRule[];
  /** Hidden paths in the checkout. Git would otherwise take those that it tracks for changed or deleted. */
  unchangedForGit?: string[];
  network: NetworkPolicy;
  env: NodeJS.ProcessEnv;
}

/** A command for an `Executor`. Its `env` is added to the policy's. */
export type ExecRequest = Omit<ProcessRequest, 'onMessage'> & {
  /** Is told if the sandbox refused the command anything. */
  onDenied?(): void;
};

/** An access that the sandbox refused. */
export type DeniedAccess = Access & Pick<FileRule, 'isFinal'>;

/** How a command ended, and what the sandbox refused it. */
export type ExecResult = ProcessResult & { denials: DeniedAccess[] };

/** Starts every process that may run an agent's code. */
export interface Executor {
  /** Rejects with the remedy if no command could run on this machine. */
  check(): Promise<void>;
  run(request: ExecRequest, policy: Policy): Promise<ExecResult>;
}
