import { RunthroughError } from '../../../base/errors.js';
import { readText } from '../../../input/encoding.js';
import type { SqlContext } from '../../../sql/flow/context.js';
import { confirmedQuery } from '../../../sql/flow/follow-up.js';
import { substituteValues } from '../../../sql/workspace/substitute.js';
import type { Workspace } from '../../../sql/workspace/workspace.js';
import { openRun } from '../../shared/open-run.js';
import { contextOf, withWorkspace } from '../../shared/sql-workspace.js';

type QueryOptions = { workspace?: string; file?: string; run?: string; saved?: string; set?: string[] };

/** Opens the workspace for the query that a command names, with any values replaced. `run` is the run that it came from. */
export async function withChosenQuery<T>(
  text: string | undefined,
  options: QueryOptions,
  work: (workspace: Workspace, sql: string, run?: SqlContext) => Promise<T>,
): Promise<T> {
  const { file, run, saved, set } = options;
  if ([text, file, run, saved].filter((source) => source !== undefined).length !== 1)
    throw new RunthroughError('usage', 'Give the query in one way: as an argument, or with --file, --run or --saved.');
  const context = run === undefined ? undefined : await contextOf((await openRun(run)).runtime, run);
  const given = context ? confirmedQuery(context) : file === undefined ? text : readText(file);
  const use = async (workspace: Workspace): Promise<T> => {
    const sql = given ?? (await savedQuery(workspace, String(saved)));
    return work(workspace, set ? await substituteValues(sql, set, await workspace.sources.catalog()) : sql, context);
  };
  return withWorkspace(options, use, context);
}

async function savedQuery({ memory }: Workspace, id: string): Promise<string> {
  const found = (await memory.list()).find((one) => one.id === id && one.type === 'sql_approved');
  if (found) return found.detail;
  throw new RunthroughError('usage', `There is no saved query ${id}. See "runthrough sql memory list".`);
}
