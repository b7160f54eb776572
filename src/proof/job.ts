import type { WorkingFiles } from '../checkout/git/working-files.js';
import type { SandboxInput } from '../runtime/guard/scope.js';
import type { NamedCommand } from '../workflow/workflow.js';
import type { TreeFiles } from './change/tree-files.js';
import type { PackageHashes } from './environment/installed.js';
import type { ProofSettings } from './settings.js';
import type { ProofFinding } from './types.js';

/** The commands that a proof runs. Each `cwd` is relative to the top of the repository. */
export interface ProofCommands {
  tests: NamedCommand;
  setup?: NamedCommand;
}

/** The state of the checkout when a run began. */
export interface InitialCheckout {
  /** The time of the start, in milliseconds since the epoch. */
  at: number;
  tree?: string;
  packages: PackageHashes[];
  /** Whether the run is in a worktree that lacks the main checkout's Python environment. */
  lacksEnvironment: boolean;
}

/** One change to prove, with or without a run. Paths are from the top of the repository. */
export interface ProofInput {
  files: WorkingFiles;
  base: string;
  /** Returns the commands for the old tree or for the new one. */
  commandsIn(files: TreeFiles, side: 'old' | 'new'): Promise<ProofCommands>;
  settings: ProofSettings;
  scope: SandboxInput;
  env: NodeJS.ProcessEnv;
  /** Added to the environment of each command. */
  variables: NodeJS.ProcessEnv;
  /** Whether a path is a run's artifact, which is left out of every copy. */
  isExcluded(path: string): boolean;
  /** Absent outside a run. */
  start?: InitialCheckout;
  /** Whether a change to a path can be the work that is to be proved. Default: any. */
  isWork?(path: string): boolean;
  isRefactor: boolean;
  /** Finds edits that the change made to the settings by which it is proved. */
  checkSettings?(old: TreeFiles): Promise<ProofFinding[]>;
  onProgress?(text: string): void;
}
