import type { WorkingFiles } from '../checkout/git/working-files.js';
import type { SandboxScope } from '../runtime/guard/scope.js';
import type { NamedCommand } from '../workflow/workflow.js';
import type { TreeFiles } from './change/tree-files.js';
import type { PinnedPackages } from './environment/installed.js';
import type { ProofSettings } from './settings.js';
import type { ProofFinding } from './types.js';

/** Each `cwd` is from the top of the repository. */
export interface ProofCommands {
  tests: NamedCommand;
  setup?: NamedCommand;
}

/** What a run found when it began. */
export interface StartingPoint {
  /** In milliseconds. */
  at: number;
  tree?: string;
  packages: PinnedPackages[];
  /** Whether it works in a worktree that lacks the main checkout's Python environment. */
  lacksEnvironment: boolean;
}

/** One change to prove, with or without a run. Paths are from the top of the repository. */
export interface ProofJob {
  files: WorkingFiles;
  base: string;
  /** Those of the old tree or of the new one. */
  commandsIn(files: TreeFiles, side: 'old' | 'new'): Promise<ProofCommands>;
  settings: ProofSettings;
  scope: SandboxScope;
  env: NodeJS.ProcessEnv;
  /** Added to the environment of each command. */
  variables: NodeJS.ProcessEnv;
  /** Runs' artifacts, which no copy holds. */
  isExcluded(path: string): boolean;
  /** Absent outside a run. */
  start?: StartingPoint;
  /** Whether a change to a path can be the work that is to be proved. Default: any. */
  isWork?(path: string): boolean;
  isRefactor: boolean;
  /** What is wrong with the way in which the change is to be proved, given the old tree. */
  checkSettings?(old: TreeFiles): Promise<ProofFinding[]>;
  onProgress?(text: string): void;
}
