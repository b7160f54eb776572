import { RunthroughError } from '../../base/errors.js';
import { hashesOfChanged } from '../../checkout/git/snapshot-history.js';
import type { Entry } from '../../engine/entries.js';
import { type CommandInputs, recordingOf } from '../../runtime/facts/command-recording.js';
import type { FilesSnapshot } from '../../runtime/files/snapshot.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { writesProject } from '../../workflow/children.js';
import type { ChildStep } from '../child-address.js';
import { isRunEvent } from '../trace.js';

const BEYOND_SCENARIOS = ['run.base_moved', 'run.repinned', 'pull_request.feedback', 'run.conflicted'];

/** One command of a run, with the files and command results that it read. */
export interface RecordedCommand extends Pick<CommandInputs, 'command' | 'results' | 'hashes'> {
  /** The command's entries, and those of the tracker deliveries up to the next command. */
  entries: Entry[];
  artifacts: Map<string, () => Promise<Buffer>>;
  /** The artifacts that have not changed since the previous command. */
  unchanged: Set<string>;
  /** The hashes of the writable project files, if the command read them. Files that never changed may be absent. */
  tree?: Map<string, string>;
  /** The child that it was given to. It is empty for the top run. */
  child: ChildStep[];
}

/** Whether Runthrough made an entry by itself to keep a run and its children in step, as it will again in the scenario. */
export function isAutomatic(entry: Entry): boolean {
  const isRelayed = entry.event === 'comment.ignored' && entry.reason === 'for_child';
  return (
    isRelayed ||
    /^child\.|^run\.merged/.test(entry.event) ||
    (entry.event === 'run.cancelled' && !entry.channel && entry.actor === 'runthrough')
  );
}

/** Whether an entry is about a team's queue, notifications or review rules. A scenario has none of those, and one approval is enough there. */
export function isForTeam(entry: Entry): boolean {
  const isBarred = entry.event === 'comment.ignored' && entry.reason === 'not_approver';
  return (
    isBarred ||
    ['run.queued', 'run.stopped', 'review.approved'].includes(entry.event) ||
    ('hook' in entry && entry.hook === 'notification')
  );
}

/** The commands of a run and its descendants, in an order in which a scenario can give them. Throws if one was not recorded. */
export async function recordedCommandsOf(
  handle: RunHandle,
  entries: Entry[],
  scrub: <T>(value: T) => T,
  isWritable: (path: string) => boolean,
): Promise<RecordedCommand[]> {
  const own = await ownCommandsOf(handle, entries, scrub, isWritable);
  const history: RecordedCommand[] = [];
  let pending: RecordedCommand[] = [];
  const timeOf = ({ entries: [first] }: RecordedCommand): string => first?.at ?? '';
  for (const recorded of own) {
    history.push(...pending.filter((one) => timeOf(one) <= timeOf(recorded)), recorded);
    pending = pending.filter((one) => timeOf(one) > timeOf(recorded));
    for (const entry of recorded.entries) {
      if (entry.event !== 'children.started') continue;
      // A scenario can name only the latest children, and what earlier ones did after this had no effect.
      pending = [];
      for (const { id, name } of entry.children) {
        const child = handle.family.handleOf(id);
        if (!(await handle.family.hasStarted(id))) continue;
        const all = await child.read().then(() => child.entriesSince(0));
        const hasWorktree = all.some((one) => one.event === 'run.started' && one.parent?.tree);
        // The files of a worktree reach the scenario with the parent's next command.
        const sharesFiles = !hasWorktree && writesProject(child.latest.workflow);
        const commands = (await recordedCommandsOf(child, all, scrub, isWritable)).filter(
          ({ command }) => command.kind !== 'start',
        );
        pending.push(
          ...commands.map((one) => ({
            ...one,
            tree: sharesFiles ? one.tree : undefined,
            child: [{ phase: entry.phase, name }, ...one.child],
          })),
        );
      }
      pending.sort((a, b) => Date.parse(timeOf(a)) - Date.parse(timeOf(b)));
    }
  }
  return [...history, ...pending];
}

/** Pairs one run's recorded commands with their ledger entries. */
async function ownCommandsOf(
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
  for (const entry of entries.filter((one) => !isForTeam(one))) {
    const lost = (): never => {
      const remedy = 'Only a run with a complete "tape" folder can be recorded. For a scenario, use --keep.';
      throw new RunthroughError('usage', `The inputs of entry ${entry.seq} of this run were not saved. ${remedy}`);
    };
    const read = async (name: string): Promise<Buffer> => (await readBlob(name)) ?? lost();
    if (isFirst && isRunEvent(entry) && !isAutomatic(entry)) {
      const { command, results, hashes, artifacts, tree } = records.get(`${entry.seq} ${entry.at}`) ?? lost();
      const files: [string, string][] = JSON.parse((await read(artifacts)).toString());
      const recorded: RecordedCommand = {
        ...scrub({ command, results, hashes }),
        entries: [],
        child: [],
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
