import { RunthroughError } from '../../../base/errors.js';
import { displayPath } from '../../../base/fs/paths.js';
import { firstLine } from '../../../base/text/printable.js';
import { withoutStatus } from '../../../input/markdown/front-matter.js';
import { saveFormula, saveQuery } from '../../../sql/flow/saving.js';
import type { Invocation } from '../../invocation.js';
import { quoted, styled, success } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { contextOf, inWorkspace, withWorkspace } from '../../shared/sql-workspace.js';

/** Stops offering a saved decision. */
export const forget = inWorkspace(async ({ memory }, { args: [id], out }: Invocation<'sql memory forget'>) => {
  const forgotten = await memory.forget(id);
  out.data(forgotten);
  out.print([success(`${forgotten.type}: ${firstLine(forgotten.subject, 100)} is no longer offered.`)]);
});

/** Lists the saved decisions. */
export const list = inWorkspace(async ({ memory }, { out }: Invocation<'sql memory list'>) => {
  const all = await memory.list();
  out.data(all);
  const lines = all.flatMap(({ id, type, subject, detail, rationale, question }) => [
    [styled('bold', id), `  ${type}: ${firstLine(subject, 100)}`],
    ...quoted([detail, rationale, `Asked: ${question}`].filter(Boolean).join('\n'), '  ', 12),
  ]);
  out.print(all.length > 0 ? lines : ['Nothing is saved.']);
});

/** Saves one of a run's decisions for later questions. */
export async function saveOne({ options, out }: Invocation<'sql memory save-one'>): Promise<void> {
  const { runtime, id } = await openRun(options.run, { how: ' with --run' });
  const context = await contextOf(runtime, id);
  const { decisions } = await runtime.status(id);
  const decision = decisions.find(({ seq }) => seq === options.seq);
  if (!decision) {
    const current = decisions.map(({ seq, type }) => `${seq} (${type})`).join(', ');
    const remedy = current ? `These are: ${current}.` : 'It has none.';
    throw new RunthroughError('query', `No decision ${options.seq} is in effect in ${id}. ${remedy}`);
  }
  const { type, subject, rationale, actor: by, artifact } = decision;
  // A confirmation is meaningless without the text of the file that it confirmed.
  const detail = artifact === undefined ? decision.detail : withoutStatus(context.read(artifact)).trim();
  const memory = { type, subject, detail, rationale, question: context.task, run: id, by };
  const saved = await withWorkspace(options, (workspace) => workspace.memory.save(memory), context);
  out.data({ ...saved, ...memory });
  const outcome = saved.changed ? 'Saved' : 'The store already has';
  out.print([success(`${outcome} ${type}: ${firstLine(subject, 100)}, as ${saved.id}.`)]);
}

/** Saves a run's confirmed query to memory, or one of its formulas to the formulas folder. */
export async function save({ args, options, out }: Invocation<'sql save'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const context = await contextOf(runtime, id);
  const { formula } = options;
  if (formula !== undefined) {
    const saved = await withWorkspace(options, (workspace) => saveFormula(context, workspace, formula), context);
    out.data(saved);
    out.print([
      success(
        `${saved.changed ? 'Saved' : 'Already saved:'} ${firstLine(formula, 100)}, in ${displayPath(saved.file)}.`,
      ),
    ]);
    return;
  }
  const saved = await withWorkspace(options, (workspace) => saveQuery(context, workspace), context);
  out.data(saved);
  out.print([
    success(`${saved.changed ? 'Saved' : 'The store already has'} the query, as ${saved.id}.`),
    `Run it with: runthrough sql query --saved ${saved.id}`,
  ]);
}
