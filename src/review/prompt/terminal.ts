import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WriteStream } from 'node:tty';
import { isCancel, multiselect, select, text } from '@clack/prompts';
import { printable } from '../../base/text/printable.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import { type Dialogs, type MenuRow, promptReviewer, type ReviewerInput } from './dialogs.js';
import { BREAK, type KeystrokeFilter, menuKeys, textKeys } from './keys.js';

const DRAIN_MS = 50;
const BRACKETED_PASTE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };

/** Asks the person at the terminal. Escape dismisses a dialog; Ctrl-C, and the end of input, interrupt the process. */
export async function askAtTerminal(
  run: RunSummary,
  output: WriteStream,
  superseded: AbortSignal,
): Promise<ReviewerInput> {
  const { stdin } = process;
  const interrupted = new AbortController();
  const interrupt = (): void => {
    interrupted.abort();
    process.kill(process.pid, 'SIGINT');
  };
  // In raw mode Ctrl-C and Ctrl-D arrive as characters, not as signals.
  const onKeys = (keys: string): void => void (['\x03', '\x04'].some((key) => keys.includes(key)) && interrupt());
  stdin.setRawMode(true).setEncoding('utf8').on('data', onKeys).on('end', interrupt).resume();
  output.write(BRACKETED_PASTE.on);
  try {
    // Keys that were pressed while the agent worked must not answer anything.
    await sleep(DRAIN_MS);
    const signal = AbortSignal.any([superseded, interrupted.signal]);
    const response = signal.aborted ? undefined : await promptReviewer(run, dialogs(output, signal));
    if (!interrupted.signal.aborted) return response;
    await sleep(DRAIN_MS);
    return 'leave';
  } finally {
    output.write(BRACKETED_PASTE.off);
    stdin.off('data', onKeys).off('end', interrupt).pause();
    if (stdin.readable) stdin.setRawMode(false);
  }
}

function dialogs(output: WriteStream, signal: AbortSignal): Dialogs {
  const rows = (choices: MenuRow[]): { value: number; label: string; hint?: string }[] =>
    choices.map(({ label, hint, recommended }, value) => {
      return { value, label: printable(recommended ? `${label} (recommended)` : label), hint: hint && printable(hint) };
    });
  type Common = { message: string; input: PassThrough; output: WriteStream; signal: AbortSignal };
  const open = async <T>(
    title: string,
    filter: KeystrokeFilter,
    ask: (common: Common) => Promise<T>,
  ): Promise<Exclude<T, symbol> | undefined> => {
    const input = new PassThrough();
    const relay = (keys: string): void => void input.write(filter(keys));
    process.stdin.on('data', relay);
    const value = await ask({ message: printable(title), input, output, signal });
    process.stdin.off('data', relay);
    return isCancel(value) ? undefined : (value as Exclude<T, symbol>);
  };
  return {
    pickOne(title, choices) {
      const recommended = choices.findIndex((choice) => choice.recommended);
      const initialValue = Math.max(0, recommended);
      return open(title, menuKeys(), (common) => select({ ...common, options: rows(choices), initialValue }));
    },
    pickSeveral(title, choices) {
      return open(title, menuKeys(), (common) => multiselect({ ...common, options: rows(choices), required: false }));
    },
    async text(title) {
      const response = await open(title, textKeys(), (common) => text({ ...common, defaultValue: '' }));
      return response?.replaceAll(BREAK, '\n');
    },
  };
}
