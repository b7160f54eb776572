import { matchesWrites, reservedIn } from '../runtime/write-scope.js';
import type { Phase, Workflow } from '../workflow/workflow.js';

const ELSEWHERE = ['elsewhere.txt', 'elsewhere/file.bin', '.elsewhere/.file'];

/** Paths with which to try the globs of these phases: one for each glob, and some that none is likely to name. */
export function probesFor(workflow: Workflow, phases: Phase[]): string[] {
  const reserved = reservedIn({ artifactsDirs: () => [] }, workflow);
  const samples = phases.flatMap(({ writes }) => writes.flatMap(samplesOf));
  return [...new Set([...ELSEWHERE, ...samples])].filter((path) => !reserved(path));
}

export function writablePaths(workflow: Workflow, phase: Phase): string[] {
  return probesFor(workflow, [phase]).filter((path) => matchesWrites(phase, path));
}

/** The second lies deeper, for a glob that excludes a folder or lets the first pass by another way. */
function samplesOf(glob: string): string[] {
  const plain = glob
    .replace(/^!/, '')
    .replace(/\{([^{},]*)[^{}]*\}|[@+*?]\(([^()|]*)[^()]*\)/g, '$1$2')
    .replace(/\[([^!^\]])[^\]]*\]/g, '$1');
  const filled = (folders: string): string =>
    plain
      .replaceAll('**/', folders)
      .replace(/\*\*$/, `${folders}file.txt`)
      .replace(/\*+/g, 'file')
      .replace(/\?|\[[!^][^\]]*\]/g, '_');
  return [filled(''), filled('folder/')];
}
