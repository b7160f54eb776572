// Each tool checks every file first, so that it changes all of a folder or none of it.
import { cpSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entryAt, listFolder, makeFolder, walk } from '../../base/fs/files.js';
import { plural } from '../../base/text/plural.js';
import type { GuardRefusal } from '../../runtime/guard/guard.js';
import type { AgentWorkdir } from './guarded-folder.js';

interface FileSelection {
  /** Set if the path is a folder. */
  folder?: string;
  /** `path` is the agent's name for a file, and `file` is where it is on disk. */
  files: { path: string; file: string }[];
  /** The number of ignored files in the folder, which the phase may not change. */
  left: number;
}

async function removable(access: AgentWorkdir, path: string): Promise<FileSelection | GuardRefusal> {
  const read = await access.checkRead(path);
  const isFolder =
    'file' in read && entryAt(read.file)?.isDirectory() && 'refused' in (await access.checkWrite(path, 'remove'));
  const folder = isFolder ? read.file : undefined;
  if (folder === access.cwd) return { refused: `Cannot remove ${path}: it is the whole project.` };
  const all = folder === undefined ? [path] : [...walk(folder)].map((inner) => join(folder, inner));
  const ignored = folder === undefined ? new Set() : await access.ignoredAmong(all);
  const files: FileSelection['files'] = [];
  for (const one of all.filter((file) => !ignored.has(file))) {
    const verdict = await access.checkWrite(one, 'remove');
    if ('refused' in verdict) return verdict;
    if (!entryAt(verdict.file)) return { refused: `Cannot remove ${one}: there is no such file.` };
    files.push({ path: one, file: verdict.file });
  }
  // An empty folder has no file to check, so check an imaginary one.
  const probe = folder !== undefined && files.length === 0 && (await access.checkWrite(join(folder, 'file'), 'remove'));
  return probe && 'refused' in probe ? probe : { folder, files, left: ignored.size };
}

/** Deletes a file or a folder. Returns the message for the agent, or a refusal. */
export async function remove(access: AgentWorkdir, path: string): Promise<string | GuardRefusal> {
  const found = await removable(access, path);
  return 'refused' in found ? found : `Removed ${path}.${deleteFound(found)}`;
}

/** Moves a file or a folder. Returns the message for the agent, or a refusal. */
export async function move(access: AgentWorkdir, from: string, to: string): Promise<string | GuardRefusal> {
  const found = await removable(access, from);
  if ('refused' in found) return { ...found, refused: found.refused.replace('Cannot remove', 'Cannot move') };
  const moves: [string, string][] = [];
  for (const { path, file } of found.files) {
    const target = found.folder === undefined ? to : to.replace(/\/$/, '') + path.slice(found.folder.length);
    const [read, write] = [await access.checkRead(path), await access.checkWrite(target, 'unknown')];
    if ('refused' in read) return read;
    if ('refused' in write) return write;
    if (entryAt(write.file)) return { refused: `Cannot move ${from}: ${target} exists already.` };
    moves.push([file, write.file]);
  }
  for (const [file, target] of moves) {
    makeFolder(dirname(target));
    cpSync(file, target, { verbatimSymlinks: true });
  }
  return `Moved ${from} to ${to}.${deleteFound(found)}`;
}

/** Deletes the files, and returns a note on any that were left. */
function deleteFound({ folder, files, left }: FileSelection): string {
  for (const { file } of files) rmSync(file);
  if (folder !== undefined) removeIfEmpty(folder);
  return left > 0 ? ` It left ${plural(left, 'file')} that git ignores.` : '';
}

function removeIfEmpty(folder: string): void {
  for (const entry of listFolder(folder)) if (entry.isDirectory()) removeIfEmpty(join(folder, entry.name));
  if (listFolder(folder).length === 0) rmdirSync(folder);
}
