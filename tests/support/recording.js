import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { playScenario, Runtime, recordRun, runScenario } from '../../dist/index.js';

/** Entries without the fields that differ between two plays of one run: times, hashes, and where a comment came from. */
function traceOf(entries) {
  const UNSTABLE = ['at', 'prev', 'base', 'branch', 'settings', 'workflow', 'tree', 'was', 'comment', 'error'];
  return JSON.parse(JSON.stringify(entries, (key, value) => (UNSTABLE.includes(key) ? undefined : value)));
}

const runtimeOf = ({ kept }) => new Runtime({ root: kept, env: {} });

/** A recording has the database as it is at the end, so these runs, whose data changes on the way, are only played. */
const WITH_CHANGING_DATA = ['changing-rows', 'database-changes'];

/** Plays a scenario, records its run, and plays the recording. Resolves to the first result. */
export async function expectSameTrace(scenario, options, play = runScenario) {
  if (WITH_CHANGING_DATA.includes(scenario.name)) {
    const result = await play(scenario, options);
    expect(result.status).toBe('passed');
    return result;
  }
  const played = await play(scenario, { ...options, keep: true });
  const out = mkdtempSync(join(tmpdir(), 'recording '));
  const folders = [played.kept, out];
  try {
    expect((await recordRun(runtimeOf(played), 'scenario', { out, withPrivate: true })).message).toBeUndefined();
    const again = await playScenario(out, { keep: true });
    folders.push(again.kept);
    expect(again.status).toBe('passed');
    expect(traceOf(await runtimeOf(again).log('scenario'))).toEqual(traceOf(await runtimeOf(played).log('scenario')));
    return played;
  } finally {
    for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  }
}
