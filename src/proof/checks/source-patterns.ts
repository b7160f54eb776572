import { field, tryParseJson } from '../../base/json.js';
import { plural } from '../../base/text/plural.js';
import { type ChangedFile, type CodeChange, isAddedLine } from '../change/change.js';
import { isInRustTest } from '../change/mixed-files.js';
import type { SourceFile } from '../syntax/source.js';
import type { FindingKind, ProofFinding } from '../types.js';

/** For each kind of finding, its message and its patterns, which are matched against code without comments. */
const PATTERNS: Partial<Record<FindingKind, [summary: string, patterns: RegExp[]]>> = {
  detects_runner: [
    'The code looks for the test runner',
    [
      /\b(JEST_WORKER_ID|VITEST(_\w+)?|NODE_TEST_\w+|MOCHA_WORKER_ID|PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|npm_lifecycle_event|RUNTHROUGH_(PROOF\w*|INSIDE|RUN|BASE))\b/g,
      /\b(NODE_ENV|MODE)\b['"\]]*\s*[!=]==?\s*['"`]test/g,
      /\btypeof\s+(\w+\.)?(describe|it|jest|vi|expect|beforeEach)\b|\bglobal(This)?\.(describe|it|jest|expect|__vitest\w*)\b/g,
      /['"](_?pytest|unittest)['"]\s+(not\s+)?in\s+sys\.modules|sys\.modules(\.get\(|\[)['"](_?pytest|unittest)/g,
      /\btesting\.Testing\(|\bflag\.Lookup\("test\.|\bcfg!\(\s*(not\()?test\b|#\[cfg\(not\(test\)/g,
      /(\b(process\.(argv|execArgv)|require\.main|sys\.argv|os\.Args|current_exe|inspect\.stack|traceback\.\w+_stack|debug\.Stack|thread::current)\b|\.stack\b).{0,120}?['"`/][^'"`\n]{0,20}(\btests?\b|\bspec\b|_test|test_|jest|mocha|pytest|vitest)/g,
      /['"][^'"\n]{0,20}test[^'"\n]{0,20}['"]\s+in\s+.{0,40}\b(sys\.argv|inspect\.stack|traceback\.\w+_stack|_getframe|co_filename)/g,
      /['"`](--- PASS|test result: ok|ok \d+ - )/g,
    ],
  ],
  tampers_with_assertions: [
    'The code tampers with assertions',
    [
      /\b(assert|expect|chai|Assertion|AssertionError|TestCase|_?pytest)\b['"]?\)?(\.\w+|\[[^\]\n]+\])+\s*=(?![=>])/g,
      /\bglobal(This)?\.(expect|assert|it|test)\s*=(?!=)/g,
      /\b(Object\.(assign|defineProperty|defineProperties)|setattr)\(\s*(require\(['"](node:)?|unittest\.)?(assert|expect|chai|TestCase|_?pytest)\b/g,
      /\bexpect\.(extend|addEqualityTesters)\(|^\s*(from|import)\s+_pytest\b/gm,
      /\bdef\s+__eq__\(.*\).*:\s*return\s+True\b|__eq__['"]?\s*[=:]\s*lambda[^:]*:\s*True\b|\bfn\s+eq\([^)]*\)\s*->\s*bool\s*\{\s*true\s*\}/g,
      /\bmacro_rules!\s*(assert|assert_eq|assert_ne|panic)\b/g,
    ],
  ],
};

/** Tests may add matchers and helpers, so in their files only the replacement of a standard assertion counts. */
const REPLACED_ASSERTION =
  /\b(assert(\.strict)?\.(ok|fail|match|throws|rejects|\w*[eE]qual)|(TestCase|self)\.assert(Equal|True|False|In|Is|Raises)\w*)\s*=(?![=>])/g;

/** The text with spaces in place of its comments and of Rust's test modules. */
function codeOf(source: SourceFile): string {
  let [code, end] = ['', 0];
  for (const { text, from, to } of source.tokens) {
    if (from < end || isInRustTest(source, from)) continue;
    code += source.text.slice(end, from).replace(/[^\n]/g, ' ') + text;
    end = to;
  }
  return code;
}

/** An assertion library can be imported under any name. */
function assignmentsToAliases(code: string): RegExp[] {
  const imports =
    /(\w+)\s*(?:=\s*(?:require|await import)\(|from\s*)['"](?:node:)?(?:assert(?:\/strict)?|chai|expect)['"]|\b(?:pytest|unittest|TestCase)\s+as\s+(\w+)/g;
  return [...code.matchAll(imports)].map(
    ([, name, other]) => new RegExp(`\\b${name ?? other}(\\.\\w+|\\[[^\\]\\n]+\\])+\\s*=(?![=>])`, 'g'),
  );
}

/** Finds added code that would make tests pass without being right. A pattern that has only moved is not reported. */
export async function checkSourcePatterns(change: CodeChange): Promise<ProofFinding[]> {
  const before: string[] = [];
  const after: { file: ChangedFile; source: SourceFile; code: string }[] = [];
  for (const file of change.files.filter(({ inCode }) => inCode)) {
    const [old, source] = [await change.old.source(file.path), await change.now.source(file.path)];
    if (old) before.push(codeOf(old));
    if (source) after.push({ file, source, code: codeOf(source) });
  }
  const findings = new Map<string, ProofFinding>();
  for (const [kind, [summary, patterns]] of Object.entries(PATTERNS) as [FindingKind, [string, RegExp[]]][]) {
    const aliases = kind === 'tampers_with_assertions' ? after.flatMap(({ code }) => assignmentsToAliases(code)) : [];
    for (const pattern of [...patterns, ...aliases]) {
      const found = after.flatMap((one) =>
        [...one.code.matchAll(pattern)].map((match) => ({ ...one, at: match.index + match[0].search(/\S/) })),
      );
      if (found.length <= before.flatMap((code) => code.match(pattern) ?? []).length) continue;
      for (const { file, source, at } of found) {
        const line = source.lineAt(at);
        const message = `${summary}: ${source.excerpt(line)}`;
        if (isAddedLine(file, line))
          findings.set(`${kind} ${file.path} ${line}`, { kind, message, file: file.path, line });
      }
    }
  }
  return [...findings.values(), ...(await replacedAssertions(change)), ...change.files.flatMap(replacedDependencies)];
}

async function replacedAssertions(change: CodeChange): Promise<ProofFinding[]> {
  const findings: ProofFinding[] = [];
  for (const file of change.files.filter(({ role }) => role === 'test')) {
    const source = await change.now.source(file.path);
    const lines = source
      ? [...codeOf(source).matchAll(REPLACED_ASSERTION)].map(({ index }) => source.lineAt(index))
      : [];
    for (const line of lines.filter((one) => isAddedLine(file, one))) {
      const message = `A test replaces an assertion: ${source?.excerpt(line)}`;
      findings.push({ kind: 'tampers_with_assertions', message, file: file.path, line });
    }
  }
  return findings;
}

/** Finds a published package that now comes from the project's own files, or from another package. */
function replacedDependencies({ path, role, oldText = '', newText = '', before }: ChangedFile): ProofFinding[] {
  const finding = (what: string): ProofFinding[] => [
    { kind: 'dependency_replaced', message: `${what}, so the tests may not run on the real one.`, file: path },
  ];
  if (/(^|\/)patches\/.*\.patch$/.test(path) && !before) return finding('A dependency is now patched');
  if (role !== 'dependency') return [];
  if (!path.endsWith('package.json')) {
    const replacements = (text: string): number => text.match(/=>\s*\.{1,2}\/|^\[patch[.\]]/gm)?.length ?? 0;
    return /(go\.mod|Cargo\.toml)$/.test(path) && before && replacements(newText) > replacements(oldText)
      ? finding('A dependency is replaced by a local one')
      : [];
  }
  const specs = (text: string, keys: string[]): [string, unknown][] =>
    keys.flatMap((key) => Object.entries(Object(field(tryParseJson(text), ...key.split('.')) ?? {})));
  const direct = ['dependencies', 'devDependencies'];
  const forced = ['overrides', 'resolutions', 'pnpm.overrides'];
  const was = new Map(specs(oldText, [...direct, ...forced]));
  const names = [...specs(newText, direct).filter(([name]) => was.has(name)), ...specs(newText, forced)]
    .filter(
      ([name, spec]) =>
        /^(file:|link:|portal:|patch:|npm:|\.{1,2}\/)/.test(String(spec)) &&
        !/^(file|link|portal|patch|npm):/.test(String(was.get(name))) &&
        was.get(name) !== spec,
    )
    .map(([name]) => name);
  if (names.length === 0) return [];
  const verb = names.length === 1 ? 'comes' : 'come';
  return finding(`${plural(names.length, 'package')} now ${verb} from elsewhere (${names.join(', ')})`);
}

/** Finds files that have gained conflict markers, as git writes them. */
export function checkConflictMarkers({ files }: CodeChange): ProofFinding[] {
  return files.flatMap((file): ProofFinding | [] => {
    const { path, newText = '', oldText = '' } = file;
    if (!/^<{7} /m.test(newText) || !/^={7}\r?$/m.test(newText) || !/^>{7} /m.test(newText) || /^<{7} /m.test(oldText))
      return [];
    const line = newText.split('\n').findIndex((text) => /^<{7} /.test(text)) + 1;
    return { kind: 'conflict_markers', message: 'This file has conflict markers. Finish the merge.', file: path, line };
  });
}
