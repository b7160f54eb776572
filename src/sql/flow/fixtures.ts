import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent, walk } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { type SqlContext, workspaceOf } from './context.js';

/** The workspace, if a scenario could use it: embedded, and with no variable. Memory is without what this run added. */
export async function fixtures(context: SqlContext): Promise<Record<string, string | Uint8Array>> {
  const { file, relational, store, notes, formulas } = (await workspaceOf({ ...context, env: {}, offline: true }))
    .config;
  const files = [
    file,
    ...('load' in relational ? relational.load : []),
    ...[notes, formulas].flatMap((folder) => [...walk(folder)].map((path) => join(folder, path))),
  ];
  const contents = new Map<string, string | Uint8Array>(files.map((path) => [path, readFileSync(path)]));
  const lines = 'file' in store ? readIfPresent(store.file)?.toString().split('\n') : undefined;
  if (lines && 'file' in store)
    contents.set(
      store.file,
      lines.filter((line) => textAt(tryParseJson(line), 'metadata', 'run') !== context.run).join('\n'),
    );
  return Object.fromEntries([...contents].map(([path, content]) => [within(context.root, path), content]));
}
