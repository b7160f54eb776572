import { printable, printableJson } from '../base/text/printable.js';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };
const PROGRESS_MS = { terminal: { first: 1000, every: 100 }, log: { first: 10_000, every: 10_000 } };
const ERASE_LINE = '\r\x1b[K';
/** A colour or weight of text. */
export type TextStyle = keyof typeof CODES;

/** One line of output. Styles are kept apart from the text, so that control characters in the text can be escaped. */
export type OutputLine = string | { style: TextStyle; text: string } | OutputLine[];

/** Text in a style, which is dropped if the stream takes no colour. */
export function styled(style: TextStyle, text: string): OutputLine {
  return { style, text };
}

/** Untrusted text behind a margin, so that no line of it can pass for ours. Past `maxLines`, its middle is cut. */
export function quoted(text: string, indent = '  ', maxLines = Number.POSITIVE_INFINITY): OutputLine[] {
  const lines = printable(text).trimEnd().split('\n');
  const shown =
    lines.length > maxLines + 1
      ? [
          ...lines.slice(0, maxLines / 3),
          `… ${lines.length - maxLines} more lines`,
          ...lines.slice((-2 * maxLines) / 3),
        ]
      : lines;
  return shown.map((line) => [indent, styled('dim', '│ '), line]);
}

/** A line that begins with "Warning:". */
export const warning = (text: string): OutputLine => [styled('yellow', 'Warning: '), text];

/** A line that begins with a green tick. */
export const success = (text: string): OutputLine => [styled('green', '✓ '), text];

/** A line that begins with a red cross. */
export const failure = (text: string): OutputLine => [styled('red', '✗ '), text];

/** The only place that prints. With `--json`, standard output holds one JSON value and nothing else. */
export class Output {
  private nextProgress = 0;
  private showsProgress = false;

  constructor(readonly json: boolean) {}

  print(lines: OutputLine[]): void {
    if (this.json) return;
    this.clearProgress();
    write(process.stdout, lines);
  }

  warn(lines: OutputLine[]): void {
    this.clearProgress();
    write(process.stderr, lines);
  }

  /** Reports slow work on standard error: redrawn in place on a terminal, and as an occasional line in a log. */
  progress(text: string): void {
    const isTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
    const { first, every } = isTerminal ? PROGRESS_MS.terminal : PROGRESS_MS.log;
    const now = performance.now();
    if (now < first || (now < this.nextProgress && (this.showsProgress || !isTerminal))) return;
    this.nextProgress = now + every;
    this.showsProgress = isTerminal;
    process.stderr.write(isTerminal ? `${ERASE_LINE}${text}` : `${text}\n`);
  }

  /** Shows the step that `work` last reported, with the time that it has taken so far. */
  async whileWorking<T>(work: (onProgress: (step: string) => void) => Promise<T>): Promise<T> {
    const started = performance.now();
    let current: string | undefined;
    const show = (): void =>
      void (current && this.progress(`${current}… ${Math.round((performance.now() - started) / 1000)} s`));
    const timer = setInterval(show, PROGRESS_MS.terminal.every);
    try {
      return await work((step) => {
        current = step;
      });
    } finally {
      clearInterval(timer);
      this.clearProgress();
    }
  }

  /** Writes raw data, with backpressure. Control characters are escaped only for a terminal. */
  async stream(text: string): Promise<void> {
    this.clearProgress();
    await new Promise((written) => process.stdout.write(process.stdout.isTTY ? printable(text) : text, written));
  }

  help(text: string): void {
    write(process.stdout, [text.replace(/\n$/, '')]);
  }

  data(value: unknown): void {
    this.clearProgress();
    if (this.json) process.stdout.write(`${printableJson(value)}\n`);
  }

  private clearProgress(): void {
    if (this.showsProgress) process.stderr.write(ERASE_LINE);
    this.showsProgress = false;
  }
}

function write(stream: NodeJS.WriteStream, lines: OutputLine[]): void {
  const coloured = hasColour(stream);
  const render = (line: OutputLine): string => {
    if (typeof line === 'string') return printable(line);
    if (Array.isArray(line)) return line.map(render).join('');
    return coloured ? `\x1b[${CODES[line.style]}m${printable(line.text)}\x1b[0m` : printable(line.text);
  };
  stream.write(lines.map((line) => `${render(line)}\n`).join(''));
}

function hasColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== '0' && FORCE_COLOR !== 'false';
  return stream.isTTY && TERM !== 'dumb';
}
