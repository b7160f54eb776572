import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { entryAt, makeFolder, readIfPresent } from '../../base/fs/files.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import { ownIdentity } from '../../base/process/identity.js';
import { mapTexts, maskerFor } from '../../base/text/secrets.js';
import { edited } from '../../checkout/artifacts/content.js';
import type { Project } from '../../checkout/project.js';
import type { Command, EffectReport } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import type { CommandResult } from '../../engine/facts.js';
import { decode, encode } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { unstamp } from '../../input/markdown/front-matter.js';
import type { RunFolder } from '../../store/file/run-folder.js';
import { EXECUTION_LOG } from '../../workflow/workflow.js';
import type { FactLoader } from './fact-loader.js';

const TAKES = 'tape/takes.jsonl';

/** What one command was given and what it saw, which its entries do not hold. */
export interface CommandRecord {
  /** Of its first entry. A command that lost a race leaves a take that matches none. */
  seq: number;
  at: string;
  command: Exclude<Command, EffectReport>;
  /** The reel that gives each artifact's reel. */
  artifacts: string;
  results: [name: string, result: CommandResult][];
  /** The reel of the project's files, if they were looked at. It holds no content. */
  tree?: string;
  hashes: [path: string, hash: string | null][];
}

/** Takes the secrets and this machine's paths out of any value's texts, or out of a file. */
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
    if (!Buffer.isBuffer(value)) return mapTexts(value, scrub);
    const decoded = decode(value);
    return (decoded ? encode({ ...decoded, text: scrub(decoded.text) }) : value) as T;
  };
}

/** The tape is not synced: a run is whole without it. */
export async function recordCommand(
  folder: RunFolder,
  command: Command,
  [first]: Entry[],
  facts: FactLoader,
): Promise<void> {
  if (command.kind === 'effect' || !first) return;
  const scrub = scrubberFor(folder.project);
  const keep = (name: string, bytes: () => Buffer): string => {
    const [file, draft] = [folder.path(`tape/${name}`), folder.path(`tape/draft-${ownIdentity()}`)];
    if (entryAt(file)) return name;
    writeFileSync(draft, bytes());
    renameSync(draft, file);
    return name;
  };
  makeFolder(folder.path('tape'));
  const { reader } = facts;
  const seenTree = await facts.seenTree();
  const files = reader.paths().flatMap((path) => {
    const file = path === EXECUTION_LOG ? undefined : reader.get(path);
    if (!file || file.fault) return [];
    return [
      [path, keep(file.hash, () => scrub(edited(path, file.bytes ?? readFileSync(reader.locate(path)), unstamp)))],
    ];
  });
  const listing = Buffer.from(JSON.stringify(scrub(files)));
  const take: CommandRecord = {
    seq: first.seq,
    at: first.at,
    command: scrub(command),
    artifacts: keep(`${sha256(listing)}.json`, () => listing),
    results: scrub([...new Map([...facts.results, ...facts.proved])]),
    tree: seenTree && keep(`${seenTree.name}.json`, () => seenTree.bytes),
    hashes: [...facts.hashes],
  };
  // The line break comes first, so that a line that was cut short spoils no other.
  appendFileSync(folder.path(TAKES), `\n${JSON.stringify(take)}`);
}

export function commandRecordsOf(folder: RunFolder): CommandRecord[] {
  const lines = readIfPresent(folder.path(TAKES))?.toString().split('\n') ?? [];
  return lines.flatMap((line) => (tryParseJson(line) as CommandRecord | undefined) ?? []);
}

/** A file that a take names. */
export function readRecordedBlob(folder: RunFolder, name: string): Buffer | undefined {
  return /^\w+(\.json)?$/.test(name) ? readIfPresent(folder.path(`tape/${name}`)) : undefined;
}

/** The artifacts' texts as the command that made an entry saw them. */
export function textsAt(folder: RunFolder, seq: number): (path: string) => string | undefined {
  const take = commandRecordsOf(folder).findLast((one) => one.seq <= seq);
  const reels = new Map(
    (tryParseJson(readRecordedBlob(folder, take?.artifacts ?? '')?.toString() ?? '') ?? []) as [string, string][],
  );
  return (path) => {
    const bytes = readRecordedBlob(folder, reels.get(path) ?? '');
    return bytes && bytes.length <= LIMITS.documentBytes ? decode(bytes)?.text : undefined;
  };
}
