import { appendFileSync } from 'node:fs';
import { newerFormat } from '../../base/errors.js';
import { makeFolder, readIfPresent } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { numberAt, tryParseJson } from '../../base/json.js';
import type { RunState } from '../../engine/state.js';
import { type RunFolder, TRANSCRIPT_FORMAT } from '../../store/file/run-folder.js';

/** What was said in one entry of a phase, a JSON object a line. A session that resumes the phase adds to it. */
export class Transcript {
  readonly file: string;

  constructor(folder: RunFolder, { enteredAt, phase }: Pick<RunState, 'enteredAt' | 'phase'>) {
    makeFolder(folder.path('transcripts'));
    this.file = folder.path(`transcripts/${String(enteredAt).padStart(4, '0')}-${phase}.jsonl`);
    const lines = readIfPresent(this.file)?.toString().split('\n') ?? [];
    const format = lines.map((line) => numberAt(tryParseJson(line), 'format')).find((one) => one > TRANSCRIPT_FORMAT);
    if (format) throw newerFormat(`The transcript ${displayPath(this.file)}`, `it has format ${format}`);
    // A kill may have torn the last line, which would take the next one with it.
    if (lines.at(-1)) appendFileSync(this.file, '\n');
  }

  /** Give it only what has been masked. */
  add(event: { type: string }): void {
    const format = event.type === 'session' ? TRANSCRIPT_FORMAT : undefined;
    appendFileSync(this.file, `${JSON.stringify({ format, at: new Date().toISOString(), ...event })}\n`, {
      mode: 0o600,
    });
  }
}
