import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { escapeRegExp } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import { mapTexts, maskerFor } from '../../base/text/secrets.js';
import { withoutStamp } from '../../checkout/artifacts/content.js';
import type { Project } from '../../checkout/project.js';
import type {
  Command,
  FamilyCommand,
  RepinCommand,
  RepositoryCommand,
  StopReport,
  TrackerReport,
} from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import type { CommandResult } from '../../engine/facts.js';
import { decode, editBytes } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { BLOBS, LOGS } from '../../store/layout.js';
import { EXECUTION_LOG } from '../../workflow/workflow.js';
import type { RunStorage } from '../run-storage.js';
import type { FactLoader } from './fact-loader.js';

// Stores what each command was given and what it saw, which its entries do not hold, for `record` and for the page.

/** One command's inputs, with secrets masked. */
export interface CommandInputs {
  /** Of its first entry. A command that lost a race leaves a record that matches no entry. */
  seq: number;
  at: string;
  command: Exclude<
    Command,
    TrackerReport | StopReport | { kind: 'queue' } | RepositoryCommand | RepinCommand | FamilyCommand
  >;
  /** Name of the blob that maps artifact paths to their blobs. */
  artifacts: string;
  results: [name: string, result: CommandResult][];
  /** Name of the blob with the snapshot of the project's files, if the command looked at them. */
  tree?: string;
  hashes: [path: string, hash: string | null][];
}

/** Makes a function that removes secrets and this machine's paths from the strings in a value, or from a file. */
export function scrubberFor({ env, root, home }: Project, secretSources = [env]): <T>(value: T) => T {
  const mask = maskerFor(...secretSources);
  const folders = [root, home, env.HOME ?? homedir()].map((folder, index) => ({
    pattern: new RegExp(`(?<![\\w.-])(?:file://)?${escapeRegExp(folder)}(?![\\w-]|\\.\\w)(/?)(?=(\\S?))`, 'g'),
    name: (_: string, slash: string, next: string): string =>
      index === 2 ? `~${slash}` : slash && next ? '' : `.${slash}`,
    isRoot: folder.length < 2,
  }));
  const scrub = (text: string): string =>
    folders.reduce((rest, { pattern, name, isRoot }) => (isRoot ? rest : rest.replace(pattern, name)), mask(text));
  return <T>(value: T): T => {
    return Buffer.isBuffer(value) ? (editBytes(value, scrub) as T) : mapTexts(value, scrub);
  };
}

/** The names of the blobs that are known to be stored, so that each is looked up once. */
const storedBlobs = new WeakMap<RunStorage, Set<string>>();

const isRecorded = (command: Command): command is CommandInputs['command'] =>
  ['complete', 'ask', 'present', 'comment', 'audit'].includes(command.kind) ||
  ('by' in command && command.kind !== 'repin' && command.kind !== 'queue');

/** Records a command that is about to be appended. Nothing is synced, because a run does not depend on its recording. */
export async function recordCommand(
  storage: RunStorage,
  command: Command,
  [first]: Entry[],
  facts: FactLoader,
): Promise<void> {
  if (!isRecorded(command) || !first) return;
  const scrub = scrubberFor(storage.project);
  const known = storedBlobs.get(storage) ?? new Set();
  storedBlobs.set(storage, known);
  const store = async (name: string, bytes: () => Buffer): Promise<string> => {
    const blob = BLOBS.recorded(name);
    if (!known.has(name) && !(await storage.get(blob))) await storage.put(blob, bytes(), { sync: false });
    known.add(name);
    return name;
  };
  const { reader } = facts;
  const snapshot = await facts.seenTree();
  const files: [path: string, blob: string][] = [];
  for (const path of reader.paths()) {
    const file = path === EXECUTION_LOG ? undefined : reader.get(path);
    const bytes = (): Buffer =>
      scrub(withoutStamp(facts.run.workflow, path, file?.bytes ?? readFileSync(reader.locate(path))));
    if (file && !file.unusableBecause) files.push([path, await store(file.hash, bytes)]);
  }
  const listing = Buffer.from(JSON.stringify(scrub(files)));
  const record: CommandInputs = {
    seq: first.seq,
    at: first.at,
    command: scrub(command),
    artifacts: await store(`${sha256(listing)}.json`, () => listing),
    results: scrub([...new Map([...facts.results, ...facts.proved])]),
    tree: snapshot && (await store(`${snapshot.name}.json`, () => snapshot.bytes)),
    hashes: [...facts.hashes],
  };
  await storage.appendLog(LOGS.commands, record);
}

/** A run's recording. */
interface Recording {
  commands: CommandInputs[];
  /** A blob that a command's record names. */
  readBlob(name: string): Promise<Buffer | undefined>;
}

/** Reads the records of a run's commands. */
export async function recordingOf({ storage }: { storage: RunStorage }): Promise<Recording> {
  return {
    commands: (await storage.store.readLog(storage.id, LOGS.commands)) as CommandInputs[],
    readBlob: async (name) => (/^\w+(\.json)?$/.test(name) ? storage.get(BLOBS.recorded(name)) : undefined),
  };
}

/** Gives the text of each artifact as the command that made entry `seq` saw it. */
export async function textsAt(
  { commands, readBlob }: Recording,
  seq: number,
): Promise<(path: string) => Promise<string | undefined>> {
  const listing = await readBlob(commands.findLast((one) => one.seq <= seq)?.artifacts ?? '');
  const blobs = new Map((tryParseJson(listing?.toString() ?? '') ?? []) as [string, string][]);
  return async (path) => {
    const bytes = await readBlob(blobs.get(path) ?? '');
    return bytes && bytes.length <= LIMITS.documentBytes ? decode(bytes) : undefined;
  };
}
