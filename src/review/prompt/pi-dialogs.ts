import { once } from 'node:events';
import * as z from 'zod';
import { tryParseJson } from '../../base/json.js';
import { printable } from '../../base/text/printable.js';
import type { Answer, Widget } from '../../engine/widget.js';
import { type Dialogs, type MenuRow, promptReviewer } from './dialogs.js';
import type { ReviewUi } from './review-loop.js';

/** Over RPC, this marks a widget's JSON: as the title of an editor dialog, or as the first word of a notice. */
const DESCRIPTOR = 'runthrough:widget';
const ANSWER_FORMAT =
  'An answer is a JSON object with the id of its widget, and one of: choose (a list of ids), confirm (true or false), other (text), control (back or exit).';

/** The dialogs that Pi provides to an extension. */
export interface PiDialogs {
  select(title: string, options: string[], more: { signal: AbortSignal }): Promise<string | undefined>;
  input(title: string, placeholder: string, more: { signal: AbortSignal }): Promise<string | undefined>;
  editor(title: string, prefill: string): Promise<string | undefined>;
  notify(message: string, type: 'info' | 'warning' | 'error'): void;
}

/** The review interface on Pi's own screen, or for its RPC client, which gets each widget as JSON. */
export function piReviewUi(ui: PiDialogs, isRpc: boolean): ReviewUi & { display(widget: Widget, text?: string): void } {
  const showError = (reason: string): void => ui.notify(printable(reason), 'warning');
  return {
    showError,
    /** Shows a widget that needs no answer. `text` is the content of its artifact. */
    display(widget, text) {
      const plain = [widget.title, widget.content, widget.artifact, text].filter(Boolean).join('\n\n');
      ui.notify(isRpc ? `${DESCRIPTOR} ${JSON.stringify({ ...widget, text })}` : printable(plain), 'info');
    },
    show({ widget, question, review, widget_views }, { artifacts, diff }) {
      const files = artifacts.map(
        ({ path, text = 'It is not text, or is too large to show.' }) => `${path}\n\n${text}`,
      );
      const details = widget?.options?.flatMap(({ label, detail }) => (detail ? [`${label}: ${detail}`] : [])) ?? [];
      const views = (review?.views ?? widget_views ?? []).map(({ title, body }) => `${title}\n\n${body}`);
      const parts = [question, widget?.content, ...details, ...files, diff, ...views].filter(Boolean);
      if (parts.length > 0) ui.notify(printable(parts.join('\n\n')), 'info');
    },
    async ask(run, superseded) {
      if (!isRpc || !run.widget) return promptReviewer(run, dialogs(ui, isRpc, superseded));
      const text = await untilAborted(superseded, ui.editor(DESCRIPTOR, JSON.stringify(run.widget)));
      if (text === undefined) return undefined;
      const { data } = RPC_ANSWER.safeParse(tryParseJson(text));
      if (!data) return void showError(ANSWER_FORMAT);
      const { id, ...answer } = data;
      return { kind: 'answer', widget: id, answer: answer as Answer };
    },
  };
}

/** Checks only the types, since the engine checks the id and the options. */
const RPC_ANSWER = z.strictObject({
  id: z.string(),
  choose: z.array(z.string()).optional(),
  confirm: z.boolean().optional(),
  other: z.string().optional(),
  control: z.string().optional(),
  note: z.string().optional(),
});

/** Stops waiting when `signal` aborts, because Pi's editor cannot be dismissed from outside. */
function untilAborted<T>(signal: AbortSignal, asked: Promise<T>): Promise<T | undefined> {
  return Promise.race([asked, once(signal, 'abort').then(() => undefined)]);
}

function dialogs(ui: PiDialogs, isRpc: boolean, signal: AbortSignal): Dialogs {
  const rowOf = ({ label, recommended, hint }: MenuRow, index: number): string =>
    printable(`${index + 1}. ${label}${recommended ? ' (recommended)' : ''}${hint ? `: ${hint}` : ''}`);
  // Pi does not validate what a client answers, so accept only an exact row.
  const pick = async (title: string, rows: string[]): Promise<number | undefined> => {
    const index = rows.indexOf((await ui.select(printable(title), rows, { signal })) ?? '');
    return index === -1 ? undefined : index;
  };
  return {
    pickOne: (title, choices) => pick(title, choices.map(rowOf)),
    async pickSeveral(title, choices) {
      const ticked = new Set<number>();
      for (;;) {
        const rows = choices.map((choice, index) => `[${ticked.has(index) ? 'x' : ' '}] ${rowOf(choice, index)}`);
        const index = await pick(title, [...rows, 'Done']);
        if (index === undefined) return undefined;
        if (index === rows.length) return [...ticked].sort((a, b) => a - b);
        if (!ticked.delete(index)) ticked.add(index);
      }
    },
    // On its own screen, Pi's one-line input drops the line breaks of a paste.
    text: (title) => (isRpc ? ui.input(title, '', { signal }) : untilAborted(signal, ui.editor(title, ''))),
  };
}
