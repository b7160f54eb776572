import { join } from 'node:path';
import { stringify } from 'yaml';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, replaceFile } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { fenced } from '../../base/text/markdown.js';
import { firstLine } from '../../base/text/printable.js';
import { readFormulas } from '../knowledge/formulas.js';
import { namesIn } from '../syntax/lineage.js';
import { wordsOf } from '../text/words.js';
import { idOf, resolveLinking } from '../verify/agreed.js';
import { formulaParts } from '../verify/formula-parts.js';
import type { Workspace } from '../workspace/workspace.js';
import { type SqlContext, workspaceOf } from './context.js';
import { confirmedQuery, questionOf } from './follow-up.js';
import { carriedLinking, conceptKey, linkingIfAny, normalizeSql, readLinking } from './linking.js';

/** Saves a run's confirmed query to memory, with its question. Saving it again changes nothing. */
export async function saveQuery(context: SqlContext, workspace: Workspace): Promise<{ id: string; changed: boolean }> {
  const detail = confirmedQuery(context).trim();
  const question = questionOf(context).replace(/^#+ *question *\n+/i, '');
  const by = context.decisions('sql_approved').at(-1)?.actor;
  const subject = firstLine(question.split('\n\n')[0]?.replaceAll('\n', ' ') ?? '', 300);
  return workspace.memory.save({
    type: 'sql_approved',
    subject,
    detail,
    rationale: '',
    question,
    run: context.run,
    by,
  });
}

/** Writes a formula of a run's linking to the formulas folder. It never replaces a file. */
export async function saveFormula(
  context: SqlContext,
  workspace: Workspace,
  name: string,
): Promise<{ file: string; changed: boolean }> {
  confirmedQuery(context);
  const linking = readLinking(context);
  const formula = linking.formulas.find(({ concept }) => conceptKey(concept) === conceptKey(name));
  const known = linking.formulas.map(({ concept }) => concept).join(', ') || 'none';
  if (!formula) throw new RunthroughError('usage', `The linking has no formula for ${name}. It has: ${known}.`);
  const { concept, sql } = formula;
  const folder = workspace.config.formulas;
  const existing = readFormulas(folder).find((one) => conceptKey(one.concept) === conceptKey(concept));
  if (existing) {
    const file = join(folder, existing.file);
    if (normalizeSql(existing.sql) === normalizeSql(sql)) return { file, changed: false };
    throw new RunthroughError(
      'usage',
      `${displayPath(file)} defines ${concept} otherwise, so nothing was saved. Edit that file.`,
    );
  }
  const catalog = await workspace.sources.catalog();
  const [reading = [], other] = (await formulaParts(sql, resolveLinking(linking, catalog).tables, catalog)).readings;
  const columns = other
    ? []
    : [...new Set(reading.flatMap(namesIn))].flatMap((id) => catalog.column(id) ?? []).map(idOf);
  const stem =
    wordsOf(concept)
      .join('-')
      .replace(/[^\p{L}\p{N}-]/gu, '')
      .replace(/^readme$/, '')
      .slice(0, 60) || 'formula';
  let file = join(folder, `${stem}.md`);
  for (let count = 2; entryAt(file); count++) file = join(folder, `${stem}-${count}.md`);
  makeFolder(folder);
  replaceFile(
    file,
    `---\n${stringify({ concept, columns, status: 'approved', sources: [`run ${context.run}`] })}---\n\n${fenced(sql)}\n`,
  );
  return { file, changed: true };
}

/** Saves what the reviewer has chosen to keep, and returns why any of it could not be saved. */
export async function saveChosen(context: SqlContext): Promise<string[]> {
  const saves = [
    ...context
      .decisions('query_saved')
      .slice(0, 1)
      .map(() => (workspace: Workspace) => saveQuery(context, workspace)),
    ...context.decisions('formula_saved').map(
      ({ subject }) =>
        (workspace: Workspace) =>
          saveFormula(context, workspace, subject),
    ),
  ];
  const problems: string[] = [];
  for (const save of saves) {
    try {
      await save(await workspaceOf(context));
    } catch (error) {
      if (!(error instanceof RunthroughError)) throw error;
      problems.push(`${error.message} Or have a reviewer retract that decision.`);
    }
  }
  return problems;
}

/** The concepts of the linking that the formulas folder lacks. */
export async function newFormulas(context: SqlContext): Promise<string[]> {
  const known = readFormulas((await workspaceOf(context)).config.formulas).map(({ concept }) => conceptKey(concept));
  const carried = carriedLinking(context).formulas.map(({ concept }) => conceptKey(concept));
  const concepts = linkingIfAny(context)?.formulas.map(({ concept }) => concept) ?? [];
  return concepts.filter((concept) => ![...known, ...carried].includes(conceptKey(concept)));
}
