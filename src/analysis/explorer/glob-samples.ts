import { matchesWrites, reservedIn } from '../../checkout/write-scope.js';
import type { Phase, Workflow } from '../../workflow/workflow.js';

const UNMATCHED_PATHS = ['elsewhere.txt', 'elsewhere/file.bin', '.elsewhere/.file'];
/** Of one glob's braces and `**`s. */
const MAX_PATTERNS = 32;

/** In a form: any one character, any more of one name, and any more of a path. No path holds these. */
const [ONE, NAME, PATH] = ['\x01', '\x02', '\x03'];

/**
 * Paths with which to try the globs of these phases: some that none is likely to name, some for each glob, and some for
 * each exclusion within each glob.
 */
export function samplePaths(workflow: Workflow, phases: Phase[]): string[] {
  const reserved = reservedIn({ artifactsDirs: () => [] }, workflow);
  const globs = [...new Set(phases.flatMap(({ writes }) => writes))];
  const included = globs.filter((glob) => !glob.startsWith('!')).flatMap(patternsOf);
  const excluded = globs
    .filter((glob) => glob.startsWith('!'))
    .flatMap((glob) => [glob.slice(1), `${glob.slice(1)}/**`])
    .flatMap(patternsOf);
  const samples = included.flatMap((pattern) =>
    [pattern, ...excluded].flatMap((other) => pathOfBoth(pattern, other) ?? []),
  );
  return [...new Set([...UNMATCHED_PATHS, ...samples])].filter((path) => !reserved(path));
}

export function writablePaths(workflow: Workflow, phase: Phase): string[] {
  return samplePaths(workflow, [phase]).filter((path) => matchesWrites(phase, path));
}

/** A glob as plain texts with wildcards, each of which stands for at least one character. */
function patternsOf(glob: string): string[] {
  const choice = /\{([^{}]*)\}|[@+*?]\(([^()]*)\)|(?<=^|\/)\*\*\//.exec(glob);
  if (!choice) {
    const plain = glob.replace(/\[([^!^\]])[^\]]*\]/g, '$1').replace(/\?|\[[!^][^\]]*\]/g, ONE);
    return [plain.replace(/(?<=^|\/)\*\*$/, ONE + PATH).replace(/\*+/g, ONE + NAME)];
  }
  const [whole, braces, group] = choice;
  const options = braces?.split(',') ?? group?.split('|') ?? ['', `${ONE}${PATH}/`];
  const patterns: string[] = [];
  for (const option of options) {
    if (patterns.length < MAX_PATTERNS)
      patterns.push(...patternsOf(glob.slice(0, choice.index) + option + glob.slice(choice.index + whole.length)));
  }
  return patterns;
}

/** A path that two forms match, if there is one. */
function pathOfBoth(one: string, other: string): string | undefined {
  const tried = new Set<string>();
  const isRun = (token = ''): boolean => token === NAME || token === PATH;
  const takes = (wildcard: string, character: string): boolean =>
    wildcard === PATH || ([ONE, NAME].includes(wildcard) && character !== '/');
  const from = (left: number, right: number): string | undefined => {
    const [a, b] = [one[left], other[right]];
    if (a === undefined && b === undefined) return '';
    if (tried.has(`${left} ${right}`)) return undefined;
    tried.add(`${left} ${right}`);
    const ended = (isRun(a) ? from(left + 1, right) : undefined) ?? (isRun(b) ? from(left, right + 1) : undefined);
    if (ended !== undefined || a === undefined || b === undefined || (isRun(a) && isRun(b))) return ended;
    const character = [a, b].find((token) => token !== ONE && !isRun(token)) ?? 'x';
    if (![a, b].every((token) => token === character || takes(token, character))) return undefined;
    const rest = from(left + Number(!isRun(a)), right + Number(!isRun(b)));
    return rest === undefined ? undefined : character + rest;
  };
  return from(0, 0);
}
