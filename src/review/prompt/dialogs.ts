import { firstLine } from '../../base/text/printable.js';
import type { ReviewerAction } from '../../engine/commands.js';
import type { Answer } from '../../engine/widget.js';
import type { AnswerEffect, RunSummary } from '../../runtime/views/summary.js';
import { describeAccess, requestFor } from '../../workflow/sandbox.js';

/** One row of a menu. */
export interface MenuRow {
  label: string;
  hint?: string;
  recommended?: boolean;
}

/** The basic dialogs of a user interface. Each resolves to undefined if it is dismissed. Results are row indexes. */
export interface Dialogs {
  pickOne(title: string, choices: MenuRow[]): Promise<number | undefined>;
  pickSeveral(title: string, choices: MenuRow[]): Promise<number[] | undefined>;
  text(title: string): Promise<string | undefined>;
}

/** The reviewer's response. Undefined if they dismissed the dialog, and should be asked again. */
export type ReviewerInput = ReviewerAction | 'leave' | undefined;

type OpenWidget = NonNullable<RunSummary['widget']>;
type MenuItem<T> = MenuRow & { pick(): T | undefined | Promise<T | undefined> };

/** The length at which a dialog's title is cut. */
export const TITLE_CHARACTERS = 200;
const LEAVE: MenuItem<ReviewerInput> = { label: 'Exit: stop here, and decide later', pick: () => 'leave' };

/** Asks a person for whatever the run waits for. */
export async function promptReviewer(run: RunSummary, dialogs: Dialogs): Promise<ReviewerInput> {
  const { review, widget, phase, violations } = run;
  if (widget) {
    const answer = await answerTo(widget, run.back_to, dialogs);
    return answer && { kind: 'answer', widget: widget.id, answer };
  }
  if (!review) {
    const allowItems = run.denials.map(
      (access): MenuItem<ReviewerInput> => ({
        label: firstLine(`Allow ${describeAccess(access)}`, 200),
        pick: () => ({ kind: 'allow', ...requestFor(access) }),
      }),
    );
    const reply = (): Promise<ReviewerInput> => withText(dialogs, 'Your reply', (text) => ({ kind: 'reply', text }));
    const title = firstLine(run.question ?? '', TITLE_CHARACTERS);
    return menu(dialogs, title, [{ label: 'Reply', pick: reply }, ...allowItems, LEAVE]);
  }
  const changes = (note: string): ReviewerInput => ({ kind: 'request_changes', note, review: review.id });
  const accept: MenuItem<ReviewerInput> = {
    label: 'Accept the changes to files that the agent may not write',
    pick: () => ({ kind: 'accept' }),
  };
  const approve = (): ReviewerInput => ({ kind: 'approve', review: review.id });
  const verdicts = review.views.some(({ asks }) => asks)
    ? [
        { label: 'Answer the questions', pick: () => withText(dialogs, 'Your answers', changes) },
        { label: 'Go on without answers', pick: approve },
      ]
    : [
        { label: 'Approve', pick: approve },
        { label: 'Request changes', pick: () => withText(dialogs, 'What must change?', changes) },
      ];
  return menu<ReviewerInput>(dialogs, `Your verdict on ${phase}`, [
    ...(violations.length > 0 ? [accept] : []),
    ...verdicts,
    LEAVE,
  ]);
}

async function answerTo(widget: OpenWidget, backTo: string | undefined, dialogs: Dialogs): Promise<Answer | undefined> {
  const title = firstLine(widget.title, TITLE_CHARACTERS);
  const freeText = (label: string): MenuItem<Answer> => ({
    label,
    pick: () => withText(dialogs, 'Your answer', (other) => ({ other })),
  });
  const back: MenuItem<Answer> = {
    label: `Back: reopen ${backTo}`,
    hint: 'voids the decisions of the phases after it',
    pick: () => ({ control: 'back' }),
  };
  const exit: MenuItem<Answer> = {
    label: 'Exit: stop the agent, and leave this open',
    pick: () => ({ control: 'exit' }),
  };
  const controls = backTo ? [back, exit] : [exit];
  const other = freeText('Other: in your own words');
  const options = (widget.options ?? []).map(({ id, label, recommended, ...effect }): MenuItem<Answer> => {
    return { label: firstLine(label, 200), recommended, hint: effectOf(effect), pick: () => ({ choose: [id] }) };
  });

  switch (widget.widget) {
    case 'freetext':
      return menu(dialogs, title, [{ ...freeText('Answer'), hint: effectOf(widget) }, ...controls]);
    case 'artifact-gate': {
      const no = async (): Promise<Answer | undefined> => {
        const note = await dialogs.text('Why not? (optional)');
        return note === undefined ? undefined : { confirm: false, note };
      };
      const yes = { label: 'Yes', hint: effectOf(widget), pick: () => ({ confirm: true }) };
      return menu<Answer>(dialogs, title, [yes, { label: 'No', pick: no }, other, ...controls]);
    }
    case 'multiselect': {
      const items = [...options, other, ...controls];
      const picked = await dialogs.pickSeveral(title, items);
      const choose = picked?.flatMap((index) => widget.options?.[index]?.id ?? []) ?? [];
      const special = items.findLast((_, index) => index >= options.length && picked?.includes(index));
      if (special === other && choose.length > 0)
        return withText(dialogs, 'Your note on those', (note) => ({ choose, note }));
      return special ? special.pick() : picked && { choose };
    }
    default:
      return menu(dialogs, title, [...options, other, ...controls]);
  }
}

function effectOf({ records, replaces = [] }: Partial<AnswerEffect>): string | undefined {
  const parts = [
    ...(records ? [`records ${records.type}: ${records.subject}`] : []),
    ...replaces.map(({ type, subject }) => `replaces ${type}: ${subject}`),
  ];
  return firstLine(parts.join('; '), 200) || undefined;
}

async function menu<T>(dialogs: Dialogs, title: string, items: MenuItem<T>[]): Promise<T | undefined> {
  return items[(await dialogs.pickOne(title, items)) ?? -1]?.pick();
}

async function withText<T>(dialogs: Dialogs, title: string, use: (text: string) => T): Promise<T | undefined> {
  const text = await dialogs.text(title);
  return text?.trim() ? use(text) : undefined;
}
