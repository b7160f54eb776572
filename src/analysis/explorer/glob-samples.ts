// Picks sample file paths for `writes` globs, so that two lists of globs can be compared on a few paths.
import { matchesWrites, reservedIn } from '../../checkout/write-scope.js';
import type { Phase, Workflow } from '../../workflow/workflow.js';

const UNMATCHED_PATHS = ['elsewhere.txt', 'elsewhere/file.bin', '.elsewhere/.file'];
/** Limits how far one glob's braces and `**` are expanded. */
const MAX_PATTERNS = 32;

/** Wildcards: one character, the rest of a name, and the rest of a path. No real path has these characters. */
const [ONE, NAME, PATH] = ['\x01', '\x02', '\x03'];

/** Paths that no glob is likely to match, paths for each glob, and paths for each exclusion within each glob. */
export function samplePaths(workflow: Workflow, phases: Phase[]): string[] {
  const reserved = reservedIn({ artifactsDirs: () => [] }, workflow);
  const globs = [...new Set(phases.flatMap(({ writes }) => writes))];
  const included = globs.filter((glob) => !glob.startsWith('!')).flatMap(patternsOf);
  const excluded = globs
    .filter((glob) => glob.startsWith('!'))
    .flatMap((glob) => [glob.slice(1), `${glob.slice(1)}/**`])
    .flatMap(patternsOf);
  const samples = included.flatMap((pattern) =>
    [pattern, ...excluded].flatMap((other) => commonMatch(pattern, other) ?? []),
  );
  return [...new Set([...UNMATCHED_PATHS, ...samples])].filter((path) => !reserved(path));
}

/** The sample paths that a phase may write. */
export function writablePaths(workflow: Workflow, phase: Phase): string[] {
  return samplePaths(workflow, [phase]).filter((path) => matchesWrites(phase, path));
}

/** Expands a glob into patterns that have only literal characters and the three wildcards. */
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

/** A path that both patterns match, if there is one. */
function commonMatch(one: string, other: string): string | undefined {
  const tried = new Set<string>();
  const repeats = (token = ''): boolean => token === NAME || token === PATH;
  const accepts = (wildcard: string, character: string): boolean =>
    wildcard === PATH || ([ONE, NAME].includes(wildcard) && character !== '/');
  const from = (left: number, right: number): string | undefined => {
    const [a, b] = [one[left], other[right]];
    if (a === undefined && b === undefined) return '';
    if (tried.has(`${left} ${right}`)) return undefined;
    tried.add(`${left} ${right}`);
    const ended = (repeats(a) ? from(left + 1, right) : undefined) ?? (repeats(b) ? from(left, right + 1) : undefined);
    if (ended !== undefined || a === undefined || b === undefined || (repeats(a) && repeats(b))) return ended;
    const character = [a, b].find((token) => token !== ONE && !repeats(token)) ?? 'x';
    if (![a, b].every((token) => token === character || accepts(token, character))) return undefined;
    const rest = from(left + Number(!repeats(a)), right + Number(!repeats(b)));
    return rest === undefined ? undefined : character + rest;
  };
  return from(0, 0);
}
