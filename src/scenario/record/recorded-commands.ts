import { RunthroughError } from '../../base/errors.js';
import { hashesOfChanged } from '../../checkout/git/snapshot-history.js';
import type { Entry } from '../../engine/entries.js';
import type { CommandRecord } from '../../runtime/facts/command-recording.js';
import { recordingOf } from '../../runtime/facts/command-recording.js';
import type { RunSnapshot } from '../../runtime/files/snapshot.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { isRunEvent } from '../trace.js';

/** One command of a run, with what it saw. */
export interface RecordedCommand extends Pick<CommandRecord, 'command' | 'results' | 'hashes'> {
  /** Its own, and those of the effects up to the next command. */
  entries: Entry[];
  artifacts: Map<string, () => Promise<Buffer>>;
  /** Those that the command before saw as they are now. */
  unchanged: Set<string>;
  /** The hash of each project file that a `writes` reaches, if they were looked at. Files that never changed may be absent. */
  tree?: Map<string, string>;
}

/** Lays the tape beside the ledger. Throws if it lacks a command. */
export async function recordedCommandsOf(
  handle: RunHandle,
  entries: Entry[],
  scrub: <T>(value: T) => T,
  isWritable: (path: string) => boolean,
): Promise<RecordedCommand[]> {
  const seenBy = new Map<RecordedCommand, RunSnapshot>();
  const { commands, readBlob } = await recordingOf(handle);
  const takes = new Map(commands.map((take) => [`${take.seq} ${take.at}`, take]));
  const moments: RecordedCommand[] = [];
  let isFirst = true;
  let before = new Map<string, string>();
  for (const entry of entries) {
    const lost = (): never => {
      const remedy = 'Only a run whose folder "tape" is whole can be recorded; a scenario keeps one with --keep.';
      throw new RunthroughError('usage', `What entry ${entry.seq} of this run saw was not kept. ${remedy}`);
    };
    const read = async (name: string): Promise<Buffer> => (await readBlob(name)) ?? lost();
    if (isFirst && isRunEvent(entry)) {
      const { command, results, hashes, artifacts, tree } = takes.get(`${entry.seq} ${entry.at}`) ?? lost();
      const files: [string, string][] = JSON.parse((await read(artifacts)).toString());
      const seen: RunSnapshot | undefined = tree === undefined ? undefined : JSON.parse((await read(tree)).toString());
      const moment: RecordedCommand = {
        ...scrub({ command, results, hashes }),
        entries: [],
        artifacts: new Map(files.map(([path, name]) => [scrub(path), async () => scrub(await read(name))])),
        unchanged: new Set(files.flatMap(([path, name]) => (before.get(path) === name ? path : []))),
      };
      moments.push(moment);
      if (seen) seenBy.set(moment, seen);
      before = new Map(files);
    }
    moments.at(-1)?.entries.push(entry.event === 'run.started' ? entry : scrub(entry));
    isFirst = 'end' in entry;
  }
  const hashes = await hashesOfChanged(handle.project, [...seenBy.values()]);
  for (const [at, moment] of [...seenBy.keys()].entries())
    moment.tree = new Map(
      [...(hashes[at] ?? [])].flatMap(([path, hash]) => (isWritable(path) ? [[scrub(path), hash]] : [])),
    );
  return moments;
}
