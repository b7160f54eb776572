import type { Entry } from '../../engine/entries.js';
import { type Output, type OutputLine, styled } from '../output.js';
import { entryLines } from '../views/ledger-entry.js';

/** The same warning is printed at most once in this time. */
const QUIET_MS = 60_000;

/** The output of a command that runs for days. Each line has its time, in UTC, and its run. */
export class ServiceLog {
  private readonly warned = new Map<string, number>();

  constructor(private readonly out: Output) {}

  print(run: string, lines: OutputLine[]): void {
    this.out.print(lines.map((line) => [stamp(), styled('bold', `${run}  `), line]));
  }

  entries(run: string, entries: Entry[]): void {
    this.print(
      run,
      entries.flatMap((entry) => entryLines(entry).slice(0, entry.event === 'run.stopped' ? 8 : 1)),
    );
  }

  readonly warn = (message: string): void => {
    for (const [text, at] of this.warned) if (Date.now() - at > QUIET_MS) this.warned.delete(text);
    if (this.warned.has(message)) return;
    this.warned.set(message, Date.now());
    this.out.warn([[stamp(), styled('yellow', message)]]);
  };
}

const stamp = (): OutputLine => styled('dim', `${new Date().toISOString().slice(0, 19).replace('T', ' ')}  `);
