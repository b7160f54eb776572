// Finds the files in which a project, or a person, instructs agents.

import { homedir } from 'node:os';
import { dirname, join, posix, resolve } from 'node:path';
import { entryAt, readIfPresent, walk } from '../../base/fs/files.js';
import { INTERNAL_FOLDERS, PACKAGE_FOLDERS, realTarget, whyInternal, within } from '../../base/fs/paths.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import type { Project } from '../../checkout/project.js';
import { decode } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { proseLines } from '../../input/markdown/parse.js';

/** The files at a project's root that every agent gets. */
export const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];
/** Matches a file of rules. */
export const RULES = /^\.claude\/rules\/.*\.md$/;
/** Matches any file of a skill. */
export const SKILLS = /^\.(claude|agents|codex|pi)\/skills\/[^/]+\//;
/** Matches the instructions for a folder below the root. */
export const NESTED = /^(?!\.claude\/).+\/(CLAUDE|AGENTS)\.md$/;
/** Parts of a set-up that a guarded agent does not get. */
const NOT_LOADED = /^(\.claude\/agents\/.*\.md|\.mcp\.json|\.pi\/extensions\/[^/]+)$/;
/** As in Claude Code. */
const MAX_IMPORT_DEPTH = 5;

/** A text file of instructions. `path` differs from `name` if that is a link. `imports` are names of other such files. */
export interface InstructionFile {
  name: string;
  path: string;
  text: string;
  imports?: string[];
}

type Reader = (isWanted: (name: string) => boolean) => Promise<InstructionFile[]>;

const isEntryPoint = (name: string): boolean =>
  INSTRUCTION_FILES.includes(name) || [RULES, SKILLS, NESTED, NOT_LOADED].some((pattern) => pattern.test(name));

/** Whether a file belongs to a part of the set-up that is not loaded. */
export const isNotLoaded = ({ name }: InstructionFile): boolean => NOT_LOADED.test(name);

/** What a text names with `@path`, outside code. */
function importsIn(text: string): string[] {
  const prose = proseLines(text)
    .join('\n')
    .replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/(?<=^|\s)@((?:\\ |\S)+)/g)].map(([, path = '']) =>
    path.replaceAll('\\ ', ' ').replace(/#.*|[.,;:)]+$/, ''),
  );
}

/** Reads some files, then those that they import, and so on. */
async function withImports(
  first: InstructionFile[],
  nameOf: (written: string, from: string) => string,
  read: (names: string[]) => Promise<InstructionFile[]> | InstructionFile[],
): Promise<InstructionFile[]> {
  const all: InstructionFile[] = [];
  for (let depth = 0, found = first; found.length > 0; depth++) {
    const mayImport = ({ name }: InstructionFile): boolean => depth < MAX_IMPORT_DEPTH && name.endsWith('.md');
    const own = found.map((file) => ({
      ...file,
      imports: mayImport(file) ? importsIn(file.text).map((written) => nameOf(written, file.path)) : [],
    }));
    all.push(...own);
    const wanted = own.flatMap(({ imports }) => imports).filter((name) => !all.some((file) => file.name === name));
    found = wanted.length > 0 ? await read([...new Set(wanted)]) : [];
  }
  return all;
}

async function collect(read: Reader): Promise<InstructionFile[]> {
  const nameOf = (written: string, from: string): string =>
    /^[~/]/.test(written) ? written : posix.join(from, '..', written);
  return withImports(await read(isEntryPoint), nameOf, (names) => read((name) => names.includes(name)));
}

function asFile(name: string, path: string, bytes?: Buffer): InstructionFile[] {
  const text = bytes && bytes.length <= LIMITS.documentBytes ? decode(bytes)?.trim() : undefined;
  return text ? [{ name, path, text }] : [];
}

/** A project's instructions as a commit holds them. */
export function committedInstructions(project: Project, commit: string): Promise<InstructionFile[]> {
  return collect(async (isWanted) => {
    const named = await filesAtCommit(project, commit, isWanted);
    const paths = named.map(({ path, isLink, bytes }) => (isLink ? posix.join(path, '..', bytes.toString()) : path));
    const files = named.some(({ isLink }) => isLink)
      ? await filesAtCommit(project, commit, (path) => paths.includes(path))
      : named;
    return named.flatMap(({ path: name }, at) => {
      const file = files.find(({ path, isLink }) => path === paths[at] && !isLink);
      return file ? asFile(name, file.path, file.bytes) : [];
    });
  });
}

/** The same from a folder. One file may be a link to another, but not to anything hidden or outside. */
export function instructionsOnDisk(root: string): Promise<InstructionFile[]> {
  const names = [...walk(root, (name) => ![...INTERNAL_FOLDERS, ...PACKAGE_FOLDERS].includes(name))];
  return collect(async (isWanted) =>
    names.filter(isWanted).flatMap((name) => {
      const file = realTarget(join(root, name));
      const path = within(root, file);
      return path && !whyInternal(path) && entryAt(file)?.isFile() ? asFile(name, path, readIfPresent(file)) : [];
    }),
  );
}

/** A person's own files, and the Markdown files in their folders. Nothing inside `project` counts, as an agent could write it. */
export function personalInstructions(places: string[], project: Project): Promise<InstructionFile[]> {
  const read = (names: string[]): InstructionFile[] =>
    names.flatMap((name) => {
      const file = entryAt(name) && realTarget(name);
      const isOutside = file && [project.root, project.home].every((root) => within(root, file) === undefined);
      return isOutside && entryAt(file)?.isFile() ? asFile(name, name, readIfPresent(file)) : [];
    });
  const names = places.flatMap((place) =>
    place.endsWith('/') ? [...walk(place)].flatMap((name) => (name.endsWith('.md') ? place + name : [])) : place,
  );
  const home = project.env.HOME ?? homedir();
  const nameOf = (written: string, from: string): string => resolve(dirname(from), written.replace(/^~(?=\/)/, home));
  return withImports(read(names), nameOf, read);
}
