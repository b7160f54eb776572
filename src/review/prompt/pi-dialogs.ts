import { once } from 'node:events';
import { field, tryParseJson } from '../../base/json.js';
import { printable } from '../../base/text/printable.js';
import type { Answer, Widget } from '../../engine/widget.js';
import { type Choice, type Dialogs, interview, type ReviewerInput } from './dialogs.js';
import type { ReviewUi } from './review-loop.js';

/** Over RPC: the title of the editor dialog that carries a descriptor, and the first word of a notice that does. */
const DESCRIPTOR = 'runthrough:widget';

/** The dialogs that Pi lends an extension. */
export interface PiDialogs {
  select(title: string, options: string[], more: { signal: AbortSignal }): Promise<string | undefined>;
  input(title: string, placeholder: string, more: { signal: AbortSignal }): Promise<string | undefined>;
  editor(title: string, prefill: string): Promise<string | undefined>;
  notify(message: string, type: 'info' | 'warning' | 'error'): void;
}

/** The person at Pi's own screen, or behind its RPC client, which is sent each widget as its descriptor. */
export function piReviewUi(ui: PiDialogs, isRpc: boolean): ReviewUi & { display(widget: Widget, text?: string): void } {
  const complain = (reason: string): void => ui.notify(printable(reason), 'warning');
  return {
    complain,
    /** For a widget that waits for nothing. `text` is its artifact's. */
    display(widget, text) {
      const words = [widget.title, widget.content, widget.artifact, text].filter(Boolean).join('\n\n');
      ui.notify(isRpc ? `${DESCRIPTOR} ${JSON.stringify({ ...widget, text })}` : printable(words), 'info');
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
    async ask(run, overtaken) {
      if (!isRpc || !run.widget) return interview(run, dialogs(ui, isRpc, overtaken));
      const text = await unless(overtaken, ui.editor(DESCRIPTOR, JSON.stringify(run.widget)));
      const said = text === undefined ? undefined : answerIn(text);
      if (text !== undefined && !said)
        complain(
          'An answer is a JSON object with the id of its widget, and one of: choose (a list of ids), confirm (true or false), other (text), control (back or exit).',
        );
      return said;
    },
  };
}

/** The engine checks the id and the options. This checks only the types. */
function answerIn(text: string): ReviewerInput {
  const given = tryParseJson(text);
  const isText = (value: unknown): boolean => typeof value === 'string';
  const tests: Record<string, (value: unknown) => boolean> = {
    choose: (value) => Array.isArray(value) && value.every(isText),
    confirm: (value) => typeof value === 'boolean',
    other: isText,
    control: isText,
    note: isText,
  };
  const { id, ...answer } = Object(given) as Answer & { id?: unknown };
  const fits = Object.keys(answer).every((key) => Object.hasOwn(tests, key) && tests[key]?.(field(answer, key)));
  return typeof id === 'string' && fits ? { kind: 'answer', widget: id, answer } : undefined;
}

/** Pi's editor cannot be dismissed from outside. */
function unless<T>(signal: AbortSignal, asked: Promise<T>): Promise<T | undefined> {
  return Promise.race([asked, once(signal, 'abort').then(() => undefined)]);
}

function dialogs(ui: PiDialogs, isRpc: boolean, signal: AbortSignal): Dialogs {
  const worded = ({ label, recommended, hint }: Choice, index: number): string =>
    printable(`${index + 1}. ${label}${recommended ? ' (recommended)' : ''}${hint ? `: ${hint}` : ''}`);
  // Pi passes on whatever a client answers, so only one of these very rows counts.
  const pick = async (title: string, rows: string[]): Promise<number | undefined> => {
    const index = rows.indexOf((await ui.select(printable(title), rows, { signal })) ?? '');
    return index === -1 ? undefined : index;
  };
  return {
    pickOne: (title, choices) => pick(title, choices.map(worded)),
    async pickSeveral(title, choices) {
      const ticked = new Set<number>();
      for (;;) {
        const rows = choices.map((choice, index) => `[${ticked.has(index) ? 'x' : ' '}] ${worded(choice, index)}`);
        const index = await pick(title, [...rows, 'Done']);
        if (index === undefined) return undefined;
        if (index === rows.length) return [...ticked].sort((a, b) => a - b);
        if (!ticked.delete(index)) ticked.add(index);
      }
    },
    // On its own screen, Pi's one-line input drops the line breaks of a paste.
    text: (title) => (isRpc ? ui.input(title, '', { signal }) : unless(signal, ui.editor(title, ''))),
  };
}
