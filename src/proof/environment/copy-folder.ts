import { constants, copyFileSync, lutimesSync, mkdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { entryAt, listFolder } from '../../base/fs/files.js';

/** Copies files, folders and links as they are, several times as fast as `cpSync`. Build tools need the times kept. */
export function copyFolder(from: string, to: string, isSkipped: (name: string) => boolean = () => false): void {
  const stats = entryAt(from);
  if (stats?.isDirectory()) {
    mkdirSync(to, { recursive: true });
    for (const { name } of listFolder(from))
      if (!isSkipped(name)) copyFolder(`${from}/${name}`, `${to}/${name}`, isSkipped);
  } else if (stats?.isSymbolicLink()) {
    symlinkSync(readlinkSync(from), to);
  } else if (stats?.isFile()) {
    copyFileSync(from, to, constants.COPYFILE_FICLONE);
    lutimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  }
}
