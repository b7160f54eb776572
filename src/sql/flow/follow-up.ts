import { RunthroughError } from '../../base/errors.js';
import { bullets, fenced } from '../../base/text/markdown.js';
import { withoutFrontMatter } from '../../input/markdown/front-matter.js';
import type { Passage } from '../../runtime/extensions/passage.js';
import { type EarlierRun, FILES, hasArtifact, type SqlContext } from './context.js';
import { linkingIfAny } from './linking.js';
import { confirmationOf } from './preview.js';

/** The decisions whose meaning is not in the linking already. */
const CARRIED = ['term_clarified', 'memory_applied', 'concept_formula_rejected', 'finding_accepted'];

/** A run's final query. Throws unless a person has confirmed it as it is. */
export function confirmedQuery(context: SqlContext): string {
  if (confirmationOf(context) !== undefined) return context.read(FILES.final);
  throw new RunthroughError(
    'query',
    `The run ${context.run} has no confirmed ${FILES.final}, or that has changed since. Have it confirmed, or restore it.`,
  );
}

/** The question as it was rewritten, with its assumptions, or else as it was asked. */
export const questionOf = (context: SqlContext): string =>
  hasArtifact(context, FILES.question) ? withoutFrontMatter(context.read(FILES.question)).trim() : context.task;

/** What a run hands on to a follow-up question. */
export function carriedFrom(context: SqlContext): EarlierRun {
  const own = CARRIED.flatMap((type) => context.decisions(type)).map(({ type, subject, detail, rationale }) =>
    [`${type}: ${subject}`, detail, rationale].filter(Boolean).join('\n'),
  );
  return {
    run: context.run,
    sql: confirmedQuery(context),
    question: questionOf(context),
    decisions: [...new Set([...(context.settings?.follows?.decisions ?? []), ...own])],
    linking: linkingIfAny(context) ?? { candidates: [] },
  };
}

/** For the task document of a follow-up question: all that the earlier run settled. */
export function earlierRunSections({ settings }: SqlContext): Passage[] {
  if (!settings?.follows) return [];
  const { run, question, decisions, linking, sql } = settings.follows;
  const body = [
    `The task is a follow-up to the run ${run}. What that run settled still holds unless the task changes it. Start from it, and ask only about what is new.`,
    `Its question:\n\n${fenced(question)}`,
    decisions.length > 0 && `Its decisions:\n\n${bullets(decisions)}`,
    `Its linking:\n\n${fenced(JSON.stringify(linking))}`,
    `Its query:\n\n${fenced(sql)}`,
  ];
  return [{ title: 'The question before this one', body: body.filter(Boolean).join('\n\n') }];
}
