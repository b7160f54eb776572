import type { Person } from '../engine/commands.js';
import type { Entry, Ticket } from '../engine/entries.js';
import type { RunStore } from '../store/run-store.js';
import type { Extension } from './extensions/types.js';
import type { RuntimeDeps } from './facts/fact-loader.js';
import type { CommandRunner } from './facts/named-commands.js';
import type { TrackerOptions } from './run-handle.js';
import type { Tracker } from './tracker/types.js';

/** What a `Runtime` can be given. */
export interface RuntimeOptions {
  /** Default: the project that holds the current folder. */
  root?: string;
  /** Default: those in `runthrough.yaml`. */
  reviewers?: string[];
  tracker?: Tracker;
  extensions?: Extension[];
  clock?: () => Date;
  /** Runs the workflow's named commands, in place of the sandbox. */
  runCommand?: CommandRunner;
  /** For git and for commands. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** For a throwaway project that no other Runtime uses at the same time: it is not safe from crashes or races. */
  scratch?: boolean;
  /** Called for each command of this Runtime's that recorded something, after its effects. */
  onCommand?(run: string, entries: Entry[]): void;
  /** `false` stores no artifact versions and no command results, so that its runs cannot be recorded as scenarios. */
  tape?: boolean;
  /** Tells extensions to reach nothing outside the project, as in a scenario. */
  offline?: boolean;
  /** @internal For runs that have a ticket. */
  ticketTracker?: TrackerOptions['ticketTracker'];
  /** @internal Default: the project's shared store, or else files in the state folder. */
  store?: RunStore;
  /** @internal In place of the project's own state folder. */
  stateDir?: string;
  /** @internal Called with what a slow gate is doing. */
  onProgress?: RuntimeDeps['onProgress'];
  /** @internal For coverage. */
  onCondition?: RuntimeDeps['onCondition'];
}

/** What `Runtime.start` takes. */
export interface StartOptions {
  task: string;
  by: Person;
  /** Default: made from the task. */
  id?: string;
  tier?: string | number;
  skip?: string[];
  /** Values for the workflow's inputs. Each may be given as text. */
  inputs?: Record<string, string | number | boolean>;
  /** Declares that behaviour is to stay the same, so that the proof needs no test that fails first. */
  refactor?: boolean;
  /** Gives the run a git worktree and branch of its own, with a commit at each approval. */
  worktree?: boolean;
  /** Gives the run to the workers. It gets a worktree, unless it writes no files and the store is not shared. */
  queue?: boolean;
  /** @internal */
  ticket?: Ticket;
}
