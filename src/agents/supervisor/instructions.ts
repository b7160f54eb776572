// The project's own instructions for agents, such as CLAUDE.md, as sections of a prompt.

import { posix } from 'node:path';
import { entryAt, readIfPresent } from '../../base/fs/files.js';
import { realTarget, whyInternal, within } from '../../base/fs/paths.js';
import { fenced } from '../../base/text/markdown.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import type { Project } from '../../checkout/project.js';
import { bytesToText } from '../../input/encoding.js';
import type { Guard } from '../../runtime/guard/guard.js';

/** The files in which a project instructs agents. */
export const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];
const MAX_CHARACTERS = 40_000;

/** `path` differs from `name` if that is a link. */
interface InstructionFile {
  name: string;
  path: string;
  text: string;
}

/** The instructions as they were before the run began, so that an implementer cannot instruct its reviewers. */
export async function projectInstructions(guard: Guard): Promise<string[]> {
  const { project } = guard;
  const { base } = guard.run.state;
  const files = base ? await committed(project, base) : guard.pinned('instructions', () => onDisk(project.root));
  const verdicts = await Promise.all(files.map(({ path }) => guard.checkRead(path)));
  return sectionsOf(files.filter((_, at) => 'file' in (verdicts[at] ?? {})));
}

/** The instructions on disk, for a folder in which no agent has worked yet. */
export function instructionsIn(root: string): string[] {
  return sectionsOf(onDisk(root));
}

function sectionsOf(files: InstructionFile[]): string[] {
  return files
    .filter(({ text }, at) => text && files.findIndex((other) => other.text === text) === at)
    .map(({ name, text }) => {
      const rest = text.length > MAX_CHARACTERS ? `\n\nTruncated. Read the rest in ${name}.` : '';
      return `## The project's own instructions, from ${name}\n\n${fenced(text.slice(0, MAX_CHARACTERS))}${rest}`;
    });
}

const textOf = (bytes: Buffer): string => bytesToText(bytes).trim();

async function committed(project: Project, base: string): Promise<InstructionFile[]> {
  const named = await filesAtCommit(project, base, (path) => INSTRUCTION_FILES.includes(path));
  const paths = new Map(
    named.map(({ path, isLink, bytes }) => [path, isLink ? posix.join(path, '..', bytes.toString()) : path]),
  );
  const targets = [...paths.values()];
  const files = named.some(({ isLink }) => isLink)
    ? await filesAtCommit(project, base, (path) => targets.includes(path))
    : named;
  return INSTRUCTION_FILES.flatMap((name) => {
    const file = files.find(({ path, isLink }) => path === paths.get(name) && !isLink);
    return file ? { name, path: file.path, text: textOf(file.bytes) } : [];
  });
}

/** One file may be a link to another, but not to anything hidden or outside. */
function onDisk(root: string): InstructionFile[] {
  return INSTRUCTION_FILES.flatMap((name) => {
    const file = entryAt(`${root}/${name}`) && realTarget(`${root}/${name}`);
    const path = file && within(root, file);
    if (!file || !path || whyInternal(path) || !entryAt(file)?.isFile()) return [];
    return { name, path, text: textOf(readIfPresent(file) ?? Buffer.of()) };
  });
}
