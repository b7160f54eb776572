import { firstLine } from '../../base/text/printable.js';
import type { ReviewerCommand } from '../../engine/commands.js';
import type { Answer } from '../../engine/widget.js';
import type { Consequence, RunSummary } from '../../runtime/views/summary.js';
import { describeAccess, requestFor } from '../../workflow/sandbox.js';

export interface Choice {
  label: string;
  hint?: string;
  recommended?: boolean;
}

/** The plain dialogs that a surface has. Each resolves to undefined if it is dismissed. Choices are given by position. */
export interface Dialogs {
  pickOne(title: string, choices: Choice[]): Promise<number | undefined>;
  pickSeveral(title: string, choices: Choice[]): Promise<number[] | undefined>;
  text(title: string): Promise<string | undefined>;
}

type Unsigned<Command> = Command extends unknown ? Omit<Command, 'by'> : never;

/** What a person said. Undefined if they dismissed the dialog, and are to be asked again. */
export type ReviewerInput = Unsigned<ReviewerCommand> | 'leave' | undefined;

type OpenWidget = NonNullable<RunSummary['widget']>;
type Offer<T> = Choice & { take(): T | undefined | Promise<T | undefined> };

export const TITLE_CHARACTERS = 200;
const LEAVE: Offer<ReviewerInput> = { label: 'Exit: stop here, and decide later', take: () => 'leave' };

/** Asks a person for whatever the run waits for. */
export async function interview(run: RunSummary, dialogs: Dialogs): Promise<ReviewerInput> {
  const { review, widget, phase, violations } = run;
  if (widget) {
    const answer = await answerTo(widget, run.can_go_back, dialogs);
    return answer && { kind: 'answer', widget: widget.id, answer };
  }
  if (!review) {
    const allowances = run.denials.map(
      (access): Offer<ReviewerInput> => ({
        label: firstLine(`Allow ${describeAccess(access)}`, 200),
        take: () => ({ kind: 'allow', ...requestFor(access) }),
      }),
    );
    const reply = (): Promise<ReviewerInput> => withText(dialogs, 'Your reply', (text) => ({ kind: 'reply', text }));
    return offer(dialogs, firstLine(run.question ?? '', TITLE_CHARACTERS), [
      { label: 'Reply', take: reply },
      ...allowances,
      LEAVE,
    ]);
  }
  const changes = (note: string): ReviewerInput => ({ kind: 'request_changes', note, review: review.id });
  const accept: Offer<ReviewerInput> = {
    label: 'Accept the changes outside the allowance',
    take: () => ({ kind: 'accept' }),
  };
  return offer<ReviewerInput>(dialogs, `Your verdict on ${phase}`, [
    ...(violations.length > 0 ? [accept] : []),
    { label: 'Approve', take: () => ({ kind: 'approve', review: review.id }) },
    { label: 'Request changes', take: () => withText(dialogs, 'What must change?', changes) },
    LEAVE,
  ]);
}

async function answerTo(widget: OpenWidget, canGoBack: boolean, dialogs: Dialogs): Promise<Answer | undefined> {
  const title = firstLine(widget.title, TITLE_CHARACTERS);
  const words = (label: string): Offer<Answer> => ({
    label,
    take: () => withText(dialogs, 'Your answer', (other) => ({ other })),
  });
  const back: Offer<Answer> = { label: 'Back: reopen the phase before', take: () => ({ control: 'back' }) };
  const exit: Offer<Answer> = {
    label: 'Exit: stop the agent, and leave this open',
    take: () => ({ control: 'exit' }),
  };
  const controls = canGoBack ? [back, exit] : [exit];
  const other = words('Other: in your own words');
  const options = (widget.options ?? []).map(({ id, label, recommended, ...effect }): Offer<Answer> => {
    return { label: firstLine(label, 200), recommended, hint: effectOf(effect), take: () => ({ choose: [id] }) };
  });

  switch (widget.widget) {
    case 'freetext':
      return offer(dialogs, title, [{ ...words('Answer'), hint: effectOf(widget) }, ...controls]);
    case 'artifact-gate': {
      const no = async (): Promise<Answer | undefined> => {
        const note = await dialogs.text('Why not? (optional)');
        return note === undefined ? undefined : { confirm: false, note };
      };
      const yes = { label: 'Yes', hint: effectOf(widget), take: () => ({ confirm: true }) };
      return offer<Answer>(dialogs, title, [yes, { label: 'No', take: no }, other, ...controls]);
    }
    case 'multiselect': {
      const offers = [...options, other, ...controls];
      const picked = await dialogs.pickSeveral(title, offers);
      const choose = picked?.flatMap((index) => widget.options?.[index]?.id ?? []) ?? [];
      const special = offers.findLast((_, index) => index >= options.length && picked?.includes(index));
      if (special === other && choose.length > 0)
        return withText(dialogs, 'Your note on those', (note) => ({ choose, note }));
      return special ? special.take() : picked && { choose };
    }
    default:
      return offer(dialogs, title, [...options, other, ...controls]);
  }
}

function effectOf({ records, replaces = [] }: Partial<Consequence>): string | undefined {
  const parts = [
    ...(records ? [`records ${records.type}: ${records.subject}`] : []),
    ...replaces.map(({ type, subject }) => `replaces ${type}: ${subject}`),
  ];
  return firstLine(parts.join('; '), 200) || undefined;
}

async function offer<T>(dialogs: Dialogs, title: string, offers: Offer<T>[]): Promise<T | undefined> {
  return offers[(await dialogs.pickOne(title, offers)) ?? -1]?.take();
}

async function withText<T>(dialogs: Dialogs, title: string, use: (text: string) => T): Promise<T | undefined> {
  const text = await dialogs.text(title);
  return text?.trim() ? use(text) : undefined;
}
