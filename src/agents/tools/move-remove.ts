// Each tool rules on every file first, so that it changes all of a folder or none of it.
import { cpSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entryAt, listFolder, makeFolder, walk } from '../../base/fs/files.js';
import { plural } from '../../base/text/plural.js';
import type { AccessDenied } from '../../runtime/guard/guard.js';
import type { FileAccess } from './guarded-folder.js';

interface Found {
  /** Set if the path is a folder. */
  folder?: string;
  /** Each by the agent's name for it, and by its place on disk. */
  files: { path: string; file: string }[];
  /** Ignored files in the folder, which the phase may not change. */
  left: number;
}

async function removable(place: FileAccess, path: string): Promise<Found | AccessDenied> {
  const read = await place.checkRead(path);
  const isFolder =
    'file' in read && entryAt(read.file)?.isDirectory() && 'refused' in (await place.checkWrite(path, 'remove'));
  const folder = isFolder ? read.file : undefined;
  if (folder === place.cwd) return { refused: `Cannot remove ${path}: it is the whole project.` };
  const all = folder === undefined ? [path] : [...walk(folder)].map((inner) => join(folder, inner));
  const ignored = folder === undefined ? new Set() : await place.ignoredAmong(all);
  const files: Found['files'] = [];
  for (const one of all.filter((file) => !ignored.has(file))) {
    const ruling = await place.checkWrite(one, 'remove');
    if ('refused' in ruling) return ruling;
    if (!entryAt(ruling.file)) return { refused: `Cannot remove ${one}: there is no such file.` };
    files.push({ path: one, file: ruling.file });
  }
  // An empty folder has no file to rule on.
  const probe = folder !== undefined && files.length === 0 && (await place.checkWrite(join(folder, 'file'), 'remove'));
  return probe && 'refused' in probe ? probe : { folder, files, left: ignored.size };
}

export async function remove(place: FileAccess, path: string): Promise<string | AccessDenied> {
  const found = await removable(place, path);
  return 'refused' in found ? found : `Removed ${path}.${takeAway(found)}`;
}

export async function move(place: FileAccess, from: string, to: string): Promise<string | AccessDenied> {
  const found = await removable(place, from);
  if ('refused' in found) return { ...found, refused: found.refused.replace('Cannot remove', 'Cannot move') };
  const moves: [string, string][] = [];
  for (const { path, file } of found.files) {
    const target = found.folder === undefined ? to : to.replace(/\/$/, '') + path.slice(found.folder.length);
    const [read, write] = [await place.checkRead(path), await place.checkWrite(target, 'unknown')];
    if ('refused' in read) return read;
    if ('refused' in write) return write;
    if (entryAt(write.file)) return { refused: `Cannot move ${from}: ${target} exists already.` };
    moves.push([file, write.file]);
  }
  for (const [file, target] of moves) {
    makeFolder(dirname(target));
    cpSync(file, target, { verbatimSymlinks: true });
  }
  return `Moved ${from} to ${to}.${takeAway(found)}`;
}

/** Returns a note on what was left. */
function takeAway({ folder, files, left }: Found): string {
  for (const { file } of files) rmSync(file);
  if (folder !== undefined) removeIfEmpty(folder);
  return left > 0 ? ` It left ${plural(left, 'file')} that git ignores.` : '';
}

function removeIfEmpty(folder: string): void {
  for (const entry of listFolder(folder)) if (entry.isDirectory()) removeIfEmpty(join(folder, entry.name));
  if (listFolder(folder).length === 0) rmdirSync(folder);
}
