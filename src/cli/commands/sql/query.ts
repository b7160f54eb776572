import { resolve } from 'node:path';
import { plural } from '../../../base/text/plural.js';
import { ctesOf, testCtes } from '../../../sql/flow/ctes.js';
import { grid } from '../../../sql/flow/describe.js';
import type { Workspace } from '../../../sql/workspace/workspace.js';
import { EXIT, type Invocation, type OptionsOf } from '../../invocation.js';
import { failure, type Output, styled, success, warning } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { contextOf } from '../../shared/sql-workspace.js';
import { withChosenQuery } from './chosen-query.js';

/** Runs a query, explains it, or only checks it against the guard. */
export function query({ args: [text], options, out }: Invocation<'sql query'>): Promise<number> {
  return withChosenQuery(text, options, (workspace, sql) => preview(workspace, sql, options, out));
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
  if (options.set && result.rows.flat().every((cell) => cell === null || cell === '0'))
    out.warn([
      warning('nothing matched. See how the new value is spelt with "runthrough sql search VALUE --kind values".'),
    ]);
  return EXIT.done;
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
