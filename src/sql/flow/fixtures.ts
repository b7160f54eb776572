import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent, walk } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { type SqlContext, workspaceOf } from './context.js';

/** An embedded workspace's files for a recorded scenario, without this run's memories. It must use no variables. */
export async function fixtures(context: SqlContext): Promise<Record<string, string | Uint8Array>> {
  const { config } = await workspaceOf({ ...context, env: {}, offline: true });
  const { file, relational, store, notes, formulas, dbt } = config;
  const files = [
    file,
    ...(dbt ? [dbt] : []),
    ...('load' in relational ? relational.load : []),
    ...[notes, formulas].flatMap((folder) => [...walk(folder)].map((path) => join(folder, path))),
  ];
  const contents = new Map<string, string | Uint8Array>(files.map((path) => [path, readFileSync(path)]));
  const lines = 'file' in store ? readIfPresent(store.file)?.toString().split('\n') : undefined;
  const earlier = lines?.filter((line) => textAt(tryParseJson(line), 'metadata', 'run') !== context.run);
  if (earlier && 'file' in store) contents.set(store.file, earlier.join('\n'));
  return Object.fromEntries([...contents].map(([path, content]) => [within(context.root, path), content]));
}
