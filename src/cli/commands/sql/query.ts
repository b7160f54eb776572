import { createWriteStream, renameSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { RunthroughError } from '../../../base/errors.js';
import { entryAt, isFolder, removeFile } from '../../../base/fs/files.js';
import { plural } from '../../../base/text/plural.js';
import { readText } from '../../../input/encoding.js';
import { FILES, type SqlContext } from '../../../sql/flow/context.js';
import { ctesOf, testCtes } from '../../../sql/flow/ctes.js';
import { grid } from '../../../sql/flow/describe.js';
import type { Workspace } from '../../../sql/workspace/workspace.js';
import { EXIT, type Invocation, type OptionsOf } from '../../invocation.js';
import { failure, type Output, styled, success } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { contextOf, withWorkspace } from '../../shared/sql-workspace.js';
import { abortOnSignal } from '../../shared/supervision.js';

/** Runs a query, explains it, or only checks it against the guard. */
export async function query({ args: [text], options, out }: Invocation<'sql query'>): Promise<number> {
  requireOneSource([text, options.file], 'as an argument or with --file');
  const sql = options.file === undefined ? String(text) : readText(options.file);
  return withWorkspace(options, (workspace) => preview(workspace, sql, options, out));
}

/** Writes all of a query's rows as CSV. */
export async function exportRows({ args: [text], options, out }: Invocation<'sql export'>): Promise<void> {
  const { file, run } = options;
  requireOneSource([text, file, run], 'as an argument, with --run, or with --file');
  const context = run === undefined ? undefined : await contextOf((await openRun(run)).runtime, run);
  const sql = context ? confirmedIn(context) : file === undefined ? String(text) : readText(file);
  return withWorkspace(options, (workspace) => writeCsv(workspace, sql, options.out, out), context);
}

function requireOneSource(sources: unknown[], choices: string): void {
  if (sources.filter((source) => source !== undefined).length !== 1)
    throw new RunthroughError('usage', `Give the query in one way: ${choices}.`);
}

function confirmedIn(context: SqlContext): string {
  if (context.decisions('sql_approved').some(({ artifact }) => artifact === FILES.final))
    return context.read(FILES.final);
  throw new RunthroughError(
    'query',
    `The run ${context.run} has no confirmed ${FILES.final}, or that has changed since. Have it confirmed, restore it, or use --file.`,
  );
}

async function preview(
  workspace: Workspace,
  sql: string,
  options: OptionsOf<'sql query'>,
  out: Output,
): Promise<number> {
  if (options.check) {
    const check = await workspace.checkQuery(sql);
    out.data(check);
    out.print([check.ok ? success('The guard allows it.') : failure(check.reason)]);
    return check.ok ? EXIT.done : EXIT.failed;
  }
  if (options.explain) {
    const plan = await workspace.explain(sql);
    out.data({ plan });
    out.print([plan]);
    return EXIT.done;
  }
  const result = await workspace.query(sql, { limit: options.limit });
  out.data(result);
  out.print([
    grid(result),
    styled('dim', `${plural(result.rows.length, 'row')}${result.more ? ', and there are more' : ''}`),
  ]);
  return EXIT.done;
}

async function writeCsv(workspace: Workspace, sql: string, file: string | undefined, out: Output): Promise<void> {
  if (file === undefined) {
    if (out.json) throw new RunthroughError('usage', 'With --json, the rows need a file. Give --out.');
    for await (const piece of workspace.export(sql)) await out.stream(piece);
    return;
  }
  if (entryAt(file))
    throw new RunthroughError('usage', `${file} exists already, so nothing was written. Name another file.`);
  // The rows go to a temporary file, so that a failed export cannot be mistaken for a complete one.
  const partial = `${file}.${process.pid}.part`;
  if (!isFolder(dirname(file)))
    throw new RunthroughError('usage', `There is no folder ${dirname(file)}. Make it first.`);
  const signal = abortOnSignal();
  signal.addEventListener('abort', () => {
    removeFile(partial);
    process.exit(signal.reason);
  });
  let rows = 0;
  try {
    await pipeline(async function* () {
      rows = yield* workspace.export(sql);
    }, createWriteStream(partial));
    renameSync(partial, file);
  } finally {
    removeFile(partial);
  }
  out.data({ file, rows });
  out.print([success(`Wrote ${plural(rows, 'row')} to ${file}.`)]);
}

/** Runs each CTE of a run's query. It fails if any of them does. */
export async function cte({ args, options, out }: Invocation<'sql cte'>): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const runContext = await contextOf(runtime, id);
  const context = options.workspace
    ? { ...runContext, settings: { workspace: resolve(options.workspace) } }
    : runContext;
  const [{ faults }, { ctes }] = [await ctesOf(context), await testCtes(context)];
  out.data({ id, ctes, faults });
  const lines = ctes.flatMap((one) =>
    one.error === undefined
      ? [success(`${one.name}: ${plural(one.count, 'row')}`), grid(one), '']
      : [failure(`${one.name}: ${one.error}`)],
  );
  out.print(ctes.length + faults.length > 0 ? [...lines, ...faults.map(failure)] : [`The run ${id} has no CTEs.`]);
  return faults.length > 0 || ctes.some(({ error }) => error !== undefined) ? EXIT.failed : EXIT.done;
}
