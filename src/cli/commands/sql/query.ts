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
import { EXIT, type Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { interruption } from '../../shared/supervision.js';
import { contextOf, withWorkspace } from './open.js';

export default async function command(invocation: Invocation): Promise<number> {
  const { name, args, flags } = invocation;
  if (name === 'cte') return cte(invocation);
  if ([args[0], flags.file, flags.run].filter((given) => given !== undefined).length !== 1)
    throw new RunthroughError(
      'usage',
      `Give the query in one way: as an argument${name === 'export' ? ', with --run,' : ''} or with --file.`,
    );
  const context = flags.run === undefined ? undefined : await contextOf((await openRun(flags.run)).runtime, flags.run);
  const sql = context ? confirmedIn(context) : (args[0] ?? readText(flags.file ?? ''));
  return withWorkspace(
    flags,
    (workspace) => (name === 'export' ? exportRows : query)(workspace, sql, invocation),
    context,
  );
}

function confirmedIn(context: SqlContext): string {
  if (context.decisions('sql_approved').some(({ artifact }) => artifact === FILES.final))
    return context.read(FILES.final);
  throw new RunthroughError(
    'query',
    `The run ${context.run} has no confirmed ${FILES.final}, or that has changed since. Have it confirmed, restore it, or use --file.`,
  );
}

async function query(workspace: Workspace, sql: string, { flags, out }: Invocation): Promise<number> {
  if (flags.check) {
    const ruling = await workspace.checkQuery(sql);
    out.data(ruling);
    out.say([ruling.ok ? [styled('green', '✓ '), 'The guard lets it through.'] : [styled('red', '✗ '), ruling.reason]]);
    return ruling.ok ? EXIT.done : EXIT.failed;
  }
  if (flags.explain) {
    const plan = await workspace.explain(sql);
    out.data({ plan });
    out.say([plan]);
    return EXIT.done;
  }
  const result = await workspace.query(sql, { limit: flags.limit });
  out.data(result);
  out.say([
    grid(result),
    styled('dim', `${plural(result.rows.length, 'row')}${result.more ? ', and there are more' : ''}`),
  ]);
  return EXIT.done;
}

async function exportRows(
  workspace: Workspace,
  sql: string,
  { flags: { out: file }, out }: Invocation,
): Promise<number> {
  if (file === undefined) {
    if (out.json) throw new RunthroughError('usage', 'With --json, the rows need a file. Give --out.');
    for await (const piece of workspace.export(sql)) await out.stream(piece);
    return EXIT.done;
  }
  if (entryAt(file))
    throw new RunthroughError('usage', `${file} exists already, so nothing was written. Name another file.`);
  // An export that fails half way must not look like a whole one.
  const draft = `${file}.${process.pid}.part`;
  if (!isFolder(dirname(file)))
    throw new RunthroughError('usage', `There is no folder ${dirname(file)}. Make it first.`);
  const signal = interruption();
  signal.addEventListener('abort', () => {
    removeFile(draft);
    process.exit(signal.reason);
  });
  let rows = 0;
  try {
    await pipeline(async function* () {
      rows = yield* workspace.export(sql);
    }, createWriteStream(draft));
    renameSync(draft, file);
  } finally {
    removeFile(draft);
  }
  out.data({ file, rows });
  out.say([[styled('green', '✓ '), `Wrote ${plural(rows, 'row')} to ${file}.`]]);
  return EXIT.done;
}

async function cte({ args, flags, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const own = await contextOf(runtime, id);
  const context = flags.workspace ? { ...own, settings: { workspace: resolve(flags.workspace) } } : own;
  const [{ faults }, { ctes }] = [await ctesOf(context), await testCtes(context)];
  out.data({ id, ctes, faults });
  const lines = ctes.flatMap((one) =>
    one.error === undefined
      ? [[styled('green', '✓ '), `${one.name}: ${plural(one.count, 'row')}`], grid(one), '']
      : [[styled('red', '✗ '), `${one.name}: ${one.error}`]],
  );
  out.say(
    ctes.length + faults.length > 0
      ? [...lines, ...faults.map((fault) => [styled('red', '✗ '), fault])]
      : [`The run ${id} has no CTEs.`],
  );
  return faults.length > 0 || ctes.some(({ error }) => error !== undefined) ? EXIT.failed : EXIT.done;
}
