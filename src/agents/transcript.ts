import { appendFileSync, mkdirSync } from 'node:fs';
import type { RunState } from '../engine/state.js';
import type { RunFolder } from '../runtime/run-folder.js';

/** What was said in one entry of a phase, a JSON object a line. A session that resumes the phase adds to it. */
export class Transcript {
  readonly file: string;

  constructor(folder: RunFolder, { enteredAt, phase }: RunState) {
    mkdirSync(folder.path('transcripts'), { recursive: true });
    this.file = folder.path(`transcripts/${String(enteredAt).padStart(4, '0')}-${phase}.jsonl`);
  }

  /** Give it only what has been masked. */
  add(event: object): void {
    appendFileSync(this.file, `${JSON.stringify({ at: new Date().toISOString(), ...event })}\n`, { mode: 0o600 });
  }
}
