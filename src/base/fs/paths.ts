import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import { RunthroughError, systemCode } from '../errors.js';

/** The state folder of a project with no git. Ledgers use this name for every project's. */
export const STATE_DIR = '.runthrough';
/** The file with a project's settings. */
export const PROJECT_FILE = 'runthrough.yaml';
/** The folders that are git's or Runthrough's own, and no part of a project's files, wherever they are. */
export const INTERNAL_FOLDERS = ['.git', STATE_DIR];
/** Folders in which package managers install a project's dependencies. */
export const PACKAGE_FOLDERS = ['node_modules', '.venv', 'venv'];
/** Names that people give the project file by mistake. They are refused, so that no setting is silently ignored. */
export const MISNAMED_PROJECT_FILES = [
  'runthrough.yml',
  '.runthrough.yaml',
  '.runthrough.yml',
  'runthrough.yaml.txt',
  'Runthrough.yaml',
];

/** The nearest of `from` and the folders above it that holds one of `names`. */
export function findUp(from: string, names: string[], ceiling?: string): string | undefined {
  for (let dir = resolve(from); dir !== ceiling; dir = dirname(dir)) {
    if (names.some((name) => existsSync(join(dir, name)))) return dir;
    if (dir === dirname(dir)) break;
  }
  return undefined;
}

/** In a project's folder of worktrees: the file that holds the project's root. */
export const WORKTREES_OWNER = '.project';

/** The project, the run and the top folder of the worktree that holds a folder, if one does. */
export function worktreeAround(folder: string): { root: string; run: string; top: string } | undefined {
  const path = withSlashes(resolve(folder));
  const [top, parent, run] = /^(.*?\/runthrough\/worktrees\/[^/]+)\/([^/]+)/.exec(path) ?? [];
  const owner = `${parent}/${WORKTREES_OWNER}`;
  if (top && run && existsSync(owner)) return { root: readFileSync(owner, 'utf8').trimEnd(), run, top };
  // The command that migrates a project from 0.1.0 may be typed inside one of its worktrees.
  const [oldTop, root, oldRun] = /^(.*)\/\.runthrough\/worktrees\/([^/]+)/.exec(path) ?? [];
  return oldTop && oldRun ? { root: resolve(root || sep), run: oldRun, top: oldTop } : undefined;
}

/** The root of the project that holds a folder. A run's worktree belongs to the project that it was made for. */
export function projectRoot(from: string): string {
  const root = findUp(from, [PROJECT_FILE, ...INTERNAL_FOLDERS, ...MISNAMED_PROJECT_FILES]) ?? resolve(from);
  return worktreeAround(root)?.root ?? root;
}

/** A path with forward slashes, on any platform. */
export function withSlashes(path: string): string {
  return path.split(sep).join('/');
}

/** A regular expression's source that matches exactly this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** `path` from `root` with forward slashes, or undefined if it lies outside. Links are not followed. */
export function within(root: string, path: string): string | undefined {
  const inner = withSlashes(relative(root, path));
  return inner === '..' || inner.startsWith('../') || isAbsolute(inner) ? undefined : inner;
}

/** Whether `path` is `root` or lies below it. Links are not followed. */
export function isWithin(root: string, path: string): boolean {
  return within(root, path) !== undefined;
}

/** Whether a path that a person wrote stays below the folder that it is relative to, on any platform. */
export function staysInside(path: string): boolean {
  const normal = posix.normalize(path.replaceAll('\\', '/'));
  return !/^(\/|[a-z]:\/|\.\.(\/|$))/i.test(normal) && !path.includes('\0');
}

/** Where a write to `path` would land: every link is followed, also one whose target does not exist yet. */
export function realTarget(path: string): string {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
  } catch (error) {
    if (systemCode(error) !== 'ENOENT') throw error;
  }
  const parent = realTarget(dirname(path));
  const self = join(parent, basename(path));
  const link = linkTarget(self);
  if (link === undefined) return self;
  // Joined by hand: `resolve` would fold a `..` that follows another link.
  return realTarget(isAbsolute(link) ? link : parent + sep + link);
}

/** The relative path from a folder, with forward slashes, once the links in both are followed. */
export function realPathFrom(folder: string, path: string): string {
  return withSlashes(relative(realTarget(folder), realTarget(path)));
}

/** What a symbolic link points to. Undefined for anything else. */
export function linkTarget(path: string): string | undefined {
  try {
    // Most paths are not links, and a stat costs less than an error.
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** A path as a person would type it from the current folder. */
export function displayPath(path: string): string {
  const inner = relative(process.cwd(), path) || '.';
  return inner.length < path.length ? inner : path;
}

/** Where a folder of a project really is. Throws if a link leads out of the project. */
export function realFolderIn(root: string, path: string): string {
  const written = join(root, path);
  const real = realTarget(written);
  if (real === written || within(root, real)) return real;
  const message = `${displayPath(written)} leads out of the project through a symbolic link, to ${real}.`;
  throw new RunthroughError('usage', `${message} Replace the link with a folder.`);
}

/** Why a relative path is closed to agents, if it has one of `INTERNAL_FOLDERS` in it. Some file systems ignore letter case. */
export function whyInternal(path: string): string | undefined {
  const parts = path.toLowerCase().split('/');
  return parts.includes(STATE_DIR) ? "is the engine's own state" : parts.includes('.git') ? "is git's own" : undefined;
}
