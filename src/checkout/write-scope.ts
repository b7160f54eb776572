import { escapeRegExp, MISNAMED_PROJECT_FILES, PROJECT_FILE, whyInternal } from '../base/fs/paths.js';
import { picomatch } from '../base/lazy-require.js';
import { CLAUDE_SETTINGS } from '../sandbox/deny-rules.js';
import type { Phase, Workflow } from '../workflow/workflow.js';
import { artifactsFolderIn } from './artifacts/folders.js';
import type { Project } from './project.js';

type Matcher = (path: string) => boolean;

const matchers = new WeakMap<string[], Matcher>();

/** Whether a phase's `writes` match a path from the project root. */
export function matchesWrites(phase: Phase, path: string): boolean {
  return matchesGlobs(phase.writes, path);
}

/** Whether globs match a path. An exclusion wins wherever it is in the list, and a `.gitignore` is matched only by its name. */
export function matchesGlobs(globs: string[], path: string): boolean {
  const matcher = matchers.get(globs) ?? compile(globs);
  matchers.set(globs, matcher);
  return matcher(path.normalize('NFC'));
}

function compile(writes: string[]): Matcher {
  const anyOf = (globs: string[]): Matcher =>
    globs.length > 0 ? picomatch()(globs, { dot: true, flags: 's' }) : () => false;
  const globs = writes.filter((glob) => !glob.startsWith('!'));
  const included = anyOf(globs);
  const named = anyOf(globs.filter((glob) => /(^|[/{,])\.gitignore($|[},])/.test(glob)));
  const excluded = anyOf(
    writes.flatMap((glob) => (glob.startsWith('!') ? [glob.slice(1), `${glob.slice(1)}/**`] : [])),
  );
  return (path) => (/(^|\/)\.gitignore$/i.test(path) ? named(path) : included(path)) && !excluded(path);
}

/** Makes a function that says why no glob may cover a path, if that is so. Letter case is ignored, because some file systems ignore it. */
export function reservedIn(
  project: Pick<Project, 'artifactsDirs'>,
  workflow: Workflow,
): (path: string) => string | undefined {
  const artifactsFolderOf = artifactsFolderIn(project, workflow);
  const patterns = workflow.own_files.map((file) => escapeRegExp(file.normalize('NFC')));
  const own = new RegExp(`^(?:${['\0', ...patterns].join('|')})(?:/|$)`, 'i');
  return (written) => {
    const path = written.normalize('NFC');
    const internal = whyInternal(path);
    if (internal) return internal;
    if (path.toLowerCase().split('/').includes(PROJECT_FILE)) return "holds the project's settings";
    if (own.test(path)) return "is one of the workflow's own files";
    return artifactsFolderOf(path) ? "lies among another run's artifacts" : undefined;
  };
}

/** As `reservedIn`, with the settings of agent programs. A review still covers those, in case a person changes them. */
export function protectedIn(
  project: Pick<Project, 'artifactsDirs'>,
  workflow: Workflow,
): (path: string) => string | undefined {
  const reserved = reservedIn(project, workflow);
  const names = [...CLAUDE_SETTINGS, ...MISNAMED_PROJECT_FILES].map((name) => name.toLowerCase());
  return (path) => reserved(path) ?? (names.includes(path.toLowerCase()) ? "holds the project's settings" : undefined);
}

/** Whether one of a phase's globs that match a path names a part of it, by more than a bare wildcard. */
export function namesPart(phase: Phase, path: string, part: string): boolean {
  return phase.writes
    .filter((glob) => !glob.startsWith('!') && matchesGlobs([glob], path))
    .some((glob) =>
      glob.split('/').some((piece) => /[^*]/.test(piece) && picomatch().isMatch(part, piece, { dot: true })),
    );
}

/** Makes a function that says whether some phase may write a path. */
export function writableIn(project: Pick<Project, 'artifactsDirs'>, workflow: Workflow): (path: string) => boolean {
  const reserved = reservedIn(project, workflow);
  return (path) => workflow.phases.some((phase) => matchesWrites(phase, path)) && !reserved(path);
}
