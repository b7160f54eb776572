import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { entryAt, ifPresent, isFolder, listFolder, makeFolder } from '../../base/fs/files.js';
import { isWithin, realTarget } from '../../base/fs/paths.js';
import { conceals, ruleFor } from '../policy.js';
import type { FileRule } from '../types.js';

/**
 * Bubblewrap's arguments for a policy's files. A rule for a path that does not exist is left out, so no mount point is
 * ever made on this machine. Generated files go in `scratch`.
 */
export function mountArguments(files: FileRule[], scratch: string): string[] {
  const lastForPath = new Map(files.map((rule) => [rule.path, rule]));
  const sorted = [...lastForPath.values()].sort((a, b) => a.path.length - b.path.length);
  const mounted: FileRule[] = [];
  const args = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];
  const remountReadOnly: string[] = [];
  for (const [index, rule] of sorted.entries()) {
    const { path, access, source = path, content } = rule;
    const above = ruleFor(mounted, path);
    const hostPath = above ? join(above.source ?? above.path, relative(above.path, path)) : path;
    // Inside a concealed folder a mount covers nothing of this machine, and bubblewrap makes the mount point.
    const covered = conceals(above) ? undefined : hostPath;
    if (covered === undefined ? access === 'hidden' : !existsWithoutLinks(covered)) continue;
    const generated = join(scratch, String(index));
    if (content !== undefined) {
      writeFileSync(generated, content);
      args.push('--ro-bind', generated, path);
    } else if (access === 'hidden' && !isFolder(covered ?? '')) {
      args.push('--ro-bind', '/dev/null', path);
    } else if (conceals(rule)) {
      args.push('--tmpfs', path);
      if (access === 'hidden') remountReadOnly.push(path);
    } else if (!existsSync(source)) {
      continue;
    } else if (access === 'git') {
      args.push(...gitMounts(path, generated, sorted));
    } else {
      args.push(...(access === 'write' ? writableMounts(rule, sorted) : ['--ro-bind', source, path]));
    }
    mounted.push(rule);
  }
  return [...args, ...remountReadOnly.flatMap((path) => ['--remount-ro', path])];
}

/** An agent may have made a symbolic link, which could redirect a mount. */
function existsWithoutLinks(path: string): boolean {
  return existsSync(path) && realTarget(path) === path;
}

/**
 * Renaming a folder would carry a hidden or protected file away from its rule. Linux refuses to rename a mount point,
 * so the folders above those files become mount points. They are then covered again, since files cannot be renamed
 * across a visible one.
 */
function writableMounts({ path, source = path }: FileRule, files: FileRule[]): string[] {
  const pinned = new Set<string>();
  const restricted = files.filter(({ access }) => access !== 'write' && access !== 'scratch');
  for (const rule of restricted.filter((one) => isWithin(path, one.path))) {
    const inner = relative(path, rule.path);
    if (!existsWithoutLinks(join(source, inner))) continue;
    for (let folder = dirname(inner); folder !== '.'; folder = dirname(folder)) pinned.add(folder);
  }
  const bind = (inner: string): string[] => ['--bind', join(source, inner), join(path, inner)];
  return ['.', ...[...pinned].sort(), ...(pinned.size > 0 ? ['.'] : [])].flatMap(bind);
}

function gitMounts(path: string, folder: string, files: FileRule[]): string[] {
  makeFolder(folder);
  // The copy keeps its timestamp, because git compares that with the times of the files.
  ifPresent(() => cpSync(join(path, 'index'), join(folder, 'index'), { preserveTimestamps: true }));
  const shown = listFolder(path)
    .map(({ name }) => join(path, name))
    .filter((entry) => !/\/index$|\.lock$/.test(entry) && !entryAt(entry)?.isSocket())
    .filter((entry) => !files.some((rule) => rule.path === entry && rule.access === 'hidden'));
  return ['--bind', folder, path, ...shown.flatMap((entry) => ['--ro-bind-try', entry, entry])];
}
