import { join } from 'node:path';
import type { Durability } from '../base/durability.js';
import { Project } from '../checkout/project.js';
import { FileRunStore } from '../store/file/file-store.js';
import { openStateDir } from '../store/file/location.js';
import { defaultProjectKey, storeAddressOf } from '../store/postgres/address.js';
import { StoreDatabase } from '../store/postgres/database.js';
import { PostgresRunStore } from '../store/postgres/postgres-store.js';
import type { RunStore } from '../store/run-store.js';
import type { RuntimeOptions } from './options.js';

/** A project's folders and its store. The folders of shared runs lie apart from the runs that are kept in files. */
export function openStore(
  { home, env, durability }: { home: string; env: NodeJS.ProcessEnv; durability: Durability },
  options: Pick<RuntimeOptions, 'store' | 'stateDir' | 'scratch'>,
): { project: Project; store: RunStore } {
  const stateDir = options.stateDir ?? openStateDir(home, env);
  const address = options.store || options.scratch ? undefined : storeAddressOf(home, env);
  const projectKey = async (): Promise<string> => address?.project ?? defaultProjectKey(home, stateDir, env);
  const store =
    options.store ??
    (address
      ? new PostgresRunStore(new StoreDatabase(address.url), projectKey)
      : new FileRunStore(join(stateDir, 'runs'), durability));
  const runsDir = join(stateDir, store instanceof PostgresRunStore ? 'shared-runs' : 'runs');
  return { project: new Project(home, stateDir, env, durability, runsDir), store };
}
