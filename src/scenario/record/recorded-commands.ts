import { RunthroughError } from '../../base/errors.js';
import { hashesOfChanged } from '../../checkout/git/snapshot-history.js';
import type { Entry } from '../../engine/entries.js';
import { type CommandInputs, recordingOf } from '../../runtime/facts/command-recording.js';
import type { FilesSnapshot } from '../../runtime/files/snapshot.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { isRunEvent } from '../trace.js';

const BEYOND_SCENARIOS = ['run.base_moved', 'run.repinned', 'pull_request.feedback'];

/** One command of a run, with the files and command results that it read. */
export interface RecordedCommand extends Pick<CommandInputs, 'command' | 'results' | 'hashes'> {
  /** The command's entries, and those of the tracker deliveries up to the next command. */
  entries: Entry[];
  artifacts: Map<string, () => Promise<Buffer>>;
  /** The artifacts that have not changed since the previous command. */
  unchanged: Set<string>;
  /** The hashes of the writable project files, if the command read them. Files that never changed may be absent. */
  tree?: Map<string, string>;
}

/** Pairs a run's recorded commands with their ledger entries. Throws if a command was not recorded. */
export async function recordedCommandsOf(
  handle: RunHandle,
  entries: Entry[],
  scrub: <T>(value: T) => T,
  isWritable: (path: string) => boolean,
): Promise<RecordedCommand[]> {
  const outside = entries.find(({ event }) => BEYOND_SCENARIOS.includes(event));
  if (outside)
    throw new RunthroughError(
      'usage',
      `Entry ${outside.seq} of this run is ${outside.event}, for which a scenario has no step. Record another run.`,
    );
  const snapshots = new Map<RecordedCommand, FilesSnapshot>();
  const { commands, readBlob } = await recordingOf(handle);
  const records = new Map(commands.map((record) => [`${record.seq} ${record.at}`, record]));
  const history: RecordedCommand[] = [];
  let isFirst = true;
  let before = new Map<string, string>();
  for (const entry of entries) {
    const lost = (): never => {
      const remedy = 'Only a run with a complete "tape" folder can be recorded. For a scenario, use --keep.';
      throw new RunthroughError('usage', `The inputs of entry ${entry.seq} of this run were not saved. ${remedy}`);
    };
    const read = async (name: string): Promise<Buffer> => (await readBlob(name)) ?? lost();
    if (isFirst && isRunEvent(entry)) {
      const { command, results, hashes, artifacts, tree } = records.get(`${entry.seq} ${entry.at}`) ?? lost();
      const files: [string, string][] = JSON.parse((await read(artifacts)).toString());
      const recorded: RecordedCommand = {
        ...scrub({ command, results, hashes }),
        entries: [],
        artifacts: new Map(files.map(([path, name]) => [scrub(path), async () => scrub(await read(name))])),
        unchanged: new Set(files.flatMap(([path, name]) => (before.get(path) === name ? path : []))),
      };
      history.push(recorded);
      if (tree !== undefined) snapshots.set(recorded, JSON.parse((await read(tree)).toString()));
      before = new Map(files);
    }
    history.at(-1)?.entries.push(entry.event === 'run.started' ? entry : scrub(entry));
    isFirst = 'end' in entry;
  }
  const hashes = await hashesOfChanged(handle.project, [...snapshots.values()]);
  for (const [at, recorded] of [...snapshots.keys()].entries())
    recorded.tree = new Map(
      [...(hashes[at] ?? [])].flatMap(([path, hash]) => (isWritable(path) ? [[scrub(path), hash]] : [])),
    );
  return history;
}
