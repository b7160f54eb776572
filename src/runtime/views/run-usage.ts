// What a run's agents have spent. The transcripts have it, and a blob has their total, which is quicker to read.

import { field, numberAt } from '../../base/json.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { RunState } from '../../engine/state.js';
import { BLOBS } from '../../store/layout.js';
import type { RunHandle } from '../run-handle.js';
import { RunStorage } from '../run-storage.js';
import { readTranscripts } from '../transcripts.js';

type OfRun = Pick<RunHandle, 'storage'>;

/** The total of a run and its descendants. Undefined if no agent has reported any. */
export async function usageOf({ storage: own }: OfRun, { childIds }: RunState): Promise<Usage | undefined> {
  const { id, store, project } = own;
  const below = childIds.length > 0 ? await store.list(`${id}.`) : [];
  let usage = NO_USAGE;
  for (const storage of [own, ...below.map((other) => new RunStorage(other, store, project))])
    usage = addUsage(usage, (await storage.getJson<Usage>(BLOBS.usage)) ?? (await usageInTranscripts({ storage })));
  return usage.turns > 0 ? usage : undefined;
}

/** Saves a run's total. */
export function recordUsage({ storage }: OfRun, usage: Usage): Promise<void> {
  return storage.put(BLOBS.usage, JSON.stringify(usage));
}

/** The total of a run's transcripts. */
export async function usageInTranscripts(run: OfRun): Promise<Usage> {
  let total = NO_USAGE;
  for await (const { events } of readTranscripts(run)) total = addUsage(total, usageIn(events));
  return total;
}

/** The total of one transcript. Each `usage` event holds its session's total so far. */
export function usageIn(events: unknown[]): Usage {
  const sessions: Usage[] = [];
  for (const event of events) {
    if (field(event, 'type') === 'session') sessions.push(NO_USAGE);
    if (field(event, 'type') !== 'usage') continue;
    const amount = (key: keyof Usage): number => numberAt(event, 'usage', key);
    const cost = field(event, 'usage', 'cost') === undefined ? undefined : amount('cost');
    const tokens = { input: amount('input'), output: amount('output'), unpriced: amount('unpriced') };
    sessions.splice(-1, 1, { turns: amount('turns'), ...tokens, cost });
  }
  return sessions.reduce(addUsage, NO_USAGE);
}
