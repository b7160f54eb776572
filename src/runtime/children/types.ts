import type { Project } from '../../checkout/project.js';
import type { Command, Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import type { FactLoader } from '../facts/fact-loader.js';
import type { Result } from '../result.js';
import type { RunStorage } from '../run-storage.js';

/** What the code for child runs needs of a run's handle. */
export interface FamilyMember {
  readonly storage: RunStorage;
  readonly project: Project;
  readonly latest: Run;
  read(): Promise<Run>;
  readWithFiles(): Promise<Run>;
  open(): Promise<Run>;
  facts(run: Run): FactLoader;
  commit(command: Command, run: Run): Promise<Result>;
  auditPending(): Promise<Entry[]>;
  prepareWorktree(options: { isAudited: boolean }): Promise<string[]>;
}
