import { setTimeout as sleep } from 'node:timers/promises';
import { isCancel, multiselect, select, text } from '@clack/prompts';
import { printable } from '../base/printable.js';
import type { RunSummary } from '../runtime/summary.js';
import { type Choice, type Dialogs, interview, type Said } from './interview.js';

const DRAIN_MS = 50;

/** Asks the person at the terminal. Escape dismisses a dialog; Ctrl-C, and the end of input, interrupt the process. */
export async function askAtTerminal(run: RunSummary, overtaken: AbortSignal): Promise<Said> {
  const { stdin } = process;
  const interrupted = new AbortController();
  const interrupt = (): void => {
    interrupted.abort();
    process.kill(process.pid, 'SIGINT');
  };
  // A raw terminal sends no signal, and the dialogs take both keys for a dismissal.
  const listen = (keys: Buffer | string): void =>
    void (['\x03', '\x04'].some((key) => keys.includes(key)) && interrupt());
  stdin.setRawMode(true).on('data', listen).on('end', interrupt).resume();
  try {
    // Keys that were pressed while the agent worked must not answer anything.
    await sleep(DRAIN_MS);
    const signal = AbortSignal.any([overtaken, interrupted.signal]);
    const said = signal.aborted ? undefined : await interview(run, dialogs(signal));
    if (!interrupted.signal.aborted) return said;
    await sleep(DRAIN_MS);
    return 'leave';
  } finally {
    stdin.off('data', listen).off('end', interrupt).pause();
    if (stdin.readable) stdin.setRawMode(false);
  }
}

function dialogs(signal: AbortSignal): Dialogs {
  const rows = (choices: Choice[]): { value: number; label: string; hint?: string }[] =>
    choices.map(({ label, hint, recommended }, value) => {
      return { value, label: printable(recommended ? `${label} (recommended)` : label), hint: hint && printable(hint) };
    });
  const given = async <T>(asked: Promise<T>): Promise<Exclude<T, symbol> | undefined> => {
    const value = await asked;
    return isCancel(value) ? undefined : (value as Exclude<T, symbol>);
  };
  return {
    pickOne(title, choices) {
      const initialValue = Math.max(
        0,
        choices.findIndex(({ recommended }) => recommended),
      );
      return given(select({ message: printable(title), options: rows(choices), initialValue, signal }));
    },
    pickSeveral(title, choices) {
      return given(multiselect({ message: printable(title), options: rows(choices), required: false, signal }));
    },
    text: (title) => given(text({ message: printable(title), defaultValue: '', signal })),
  };
}
