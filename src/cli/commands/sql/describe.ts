import { join } from 'node:path';
import { stringify } from 'yaml';
import { RunthroughError } from '../../../base/errors.js';
import { displayPath, projectRoot } from '../../../base/fs/paths.js';
import { plural } from '../../../base/text/plural.js';
import { truncateList } from '../../../engine/rules/locks.js';
import type { Formula } from '../../../sql/knowledge/formulas.js';
import type { SchemaCatalog } from '../../../sql/postgres/catalog.js';
import { asData, render } from '../../../sql/schema/render.js';
import { findWorkspaces } from '../../../sql/workspace/find.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, styled, success, warning } from '../../output.js';
import { defaultWorkspaceFile, inWorkspace, progressBar } from '../../shared/sql-workspace.js';

/** Prints the workspace's settings as they are written, so with no secret expanded. */
export const settings = inWorkspace(async ({ config, profile }, { out }: Invocation<'sql workspace'>) => {
  const { file, written, store } = config;
  const canSave = store.transport === 'embedded' || store.writer !== undefined;
  out.data({ file, profile, can_save: canSave, settings: written });
  const summary = `The profile is ${profile}, and memory can${canSave ? '' : 'not'} be saved.`;
  out.print([success(`${displayPath(file)} is valid. ${summary}`), '', stringify(written).trimEnd()]);
});

/** Lists the project's workspace files, and marks the default one. */
export async function workspaces({ out }: Invocation<'sql workspaces'>): Promise<void> {
  const root = projectRoot('.');
  const all = findWorkspaces(root).map((path) => ({
    file: join(root, path),
    default: join(root, path) === defaultWorkspaceFile(root),
  }));
  out.data(all);
  const lines = all.map((one) => [displayPath(one.file), styled('dim', one.default ? '  (default)' : '')]);
  out.print(all.length > 0 ? lines : ['This project has no workspace. Run "runthrough init nl2sql" for an example.']);
}

/** Connects to the database. It fails if the login can write. */
export const checkLogin = inWorkspace(async (workspace, { out }: Invocation<'sql db check'>) => {
  const { login, version, writes } = await workspace.login();
  const catalog = await workspace.sources.catalog();
  const { tables, unusedExclusions } = catalog;
  const { transport } = workspace.config.relational;
  const hidden = catalog.derivedExclusions.map(
    ({ path, cause }) => `${path.join('.')} is hidden, because it reads ${cause}.`,
  );
  const warnings =
    tables.length === 0
      ? ['No table is shown. Grant the login USAGE on their schemas and SELECT on them, and check "exclude".']
      : [...catalog.exclusionWarnings(), ...truncateList(unknownColumns(await workspace.sources.formulas(), catalog))];
  if (catalog.isManifestUnused)
    warnings.push('The dbt manifest names none of the tables. Run "dbt parse" with the target of this database.');
  out.data({
    transport,
    login,
    version,
    tables: tables.length,
    read_only: writes.length === 0,
    writes,
    idle_exclusions: unusedExclusions,
    hidden,
    warnings,
  });
  out.warn(warnings.map(warning));
  out.print([
    `PostgreSQL ${version}, ${transport}, shows ${plural(tables.length, 'table')}.`,
    ...truncateList(hidden, 50),
  ]);
  if (writes.length === 0) {
    const inMemory = 'It is a copy in memory, so no write is kept.';
    out.print([success(transport === 'embedded' ? inMemory : `The login ${login} can only read.`)]);
    return EXIT.done;
  }
  out.print([
    failure(`The login ${login} can write. Use one that has only USAGE and SELECT. It:`),
    ...truncateList(writes).map((way) => `  ${way}`),
  ]);
  return EXIT.usage;
});

/** Describes the named tables, or all of them. */
export const schema = inWorkspace(async (workspace, { args: [names], options, out }: Invocation<'sql schema'>) => {
  const catalog = await workspace.sources.catalog();
  const named = names.map((name) => {
    const table = catalog.table(name);
    if (table) return table;
    throw new RunthroughError('usage', `There is no table ${name}. ${catalog.hint(name, 'table')}`);
  });
  await workspace.prepare(progressBar(out));
  const tables = named.length > 0 ? named : catalog.tables;
  const statistics = await workspace.statistics(named);
  const parts = [workspace.mask(catalog.info.name), tables, await workspace.examples(), statistics] as const;
  const format = options.format ?? (out.json ? 'json' : 'markdown');
  out.data(format === 'json' ? asData(...parts) : { format, text: render(format, ...parts) });
  if (!out.json) out.print([render(format, ...parts)]);
});

/** Lists the notes and formulas. It fails if a formula names an unknown column. */
export const evidence = inWorkspace(async ({ sources }, { out }: Invocation<'sql evidence'>) => {
  const [notes, formulas, catalog] = [await sources.notes(), await sources.formulas(), await sources.catalog()];
  const faults = unknownColumns(formulas, catalog);
  out.data({ notes, formulas, faults });
  out.print([
    styled('bold', plural(notes.length, 'passage')),
    ...notes.map(({ id }) => `  ${id}`),
    styled('bold', plural(formulas.length, 'formula')),
    ...formulas.map(({ concept, status, file }) => [`  ${concept}  `, styled('dim', `${status}, in ${file}`)]),
    ...faults.map(failure),
  ]);
  return faults.length > 0 ? EXIT.failed : EXIT.done;
});

function unknownColumns(formulas: Formula[], catalog: SchemaCatalog): string[] {
  return formulas.flatMap(({ file, columns }) =>
    columns.flatMap((name) =>
      catalog.column(name) ? [] : `${file}: there is no column ${name}. ${catalog.hint(name, 'column')}`,
    ),
  );
}
