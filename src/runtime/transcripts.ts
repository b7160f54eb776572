import { basename } from 'node:path';
import { newerFormat } from '../base/errors.js';
import { displayPath } from '../base/fs/paths.js';
import { numberAt } from '../base/json.js';
import type { RunState } from '../engine/state.js';
import { LOGS } from '../store/layout.js';
import type { RunHandle } from './run-handle.js';
import type { RunStorage } from './run-storage.js';

/** Each `session` record of a transcript gives its format. */
const FORMAT = 1;

/** What was said in one entry of a phase. A session that resumes the phase adds to the same transcript. */
export interface Transcript {
  /** Absent with a shared store, which has no file for it. */
  file?: string;
  /** The event must already be masked. */
  add(event: { type: string }): Promise<void>;
}

async function eventsIn(storage: RunStorage, name: string): Promise<unknown[]> {
  const events = await storage.store.readLog(storage.id, name);
  const format = events.map((event) => numberAt(event, 'format')).find((one) => one > FORMAT);
  if (format) throw newerFormat(`The transcript ${displayPath(storage.localPath(name))}`, `it has format ${format}`);
  return events;
}

/** Opens the transcript of a run's current phase. Rejects if a newer release wrote it. */
export async function openTranscript({ storage }: RunHandle, { enteredAt, phase = '' }: RunState): Promise<Transcript> {
  const name = LOGS.transcript(enteredAt, phase);
  await eventsIn(storage, name);
  return {
    file: storage.machine === storage.store ? storage.localPath(name) : undefined,
    add: (event) => {
      const format = event.type === 'session' ? FORMAT : undefined;
      return storage.appendLog(name, { format, at: new Date().toISOString(), ...event });
    },
  };
}

/** Each of a run's transcripts, oldest first. */
export async function* readTranscripts({
  storage,
}: Pick<RunHandle, 'storage'>): AsyncGenerator<{ phase: string; events: unknown[] }> {
  const names = await storage.store.listLogs(storage.id, LOGS.transcripts);
  const seqOf = (name: string): number => Number.parseInt(basename(name), 10);
  for (const name of names.sort((a, b) => seqOf(a) - seqOf(b)))
    yield { phase: basename(name, '.jsonl').replace(/^\d+-/, ''), events: await eventsIn(storage, name) };
}
