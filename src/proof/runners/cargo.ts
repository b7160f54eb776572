import { exitCodeIn, explainsExit } from './exit-line.js';
import type { RawTestResult, RunnerReport, TestPathContext } from './types.js';

const OUTCOMES: Record<string, RawTestResult['outcome']> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };
const TARGET = /^ +(?:Running (?:unittests )?(\S+) \(.*?([^/\\]+)-\w+(?:\.exe)?\)|(Doc-tests \S+))$/;

/** Reads what `cargo test` prints, since stable Rust has no other report. */
export async function readCargoReport(text: string, context: TestPathContext): Promise<RunnerReport> {
  const tests: RawTestResult[] = [];
  let isComplete = true;
  const exit = exitCodeIn(text);
  const [build = '', ...targets] = `\n${text}`.split(/^(?= +(?:Running|Doc-tests) \S+(?: .*\))?$)/m);
  for (const target of targets) {
    const [, path, crate, doctests] = TARGET.exec(target.split('\n', 1).join()) ?? [];
    const group = doctests ?? `${crate} ${path}`;
    // What failed tests printed comes after this, and may look like results.
    const [results = '', ...printed] = target.split(/^failures:$/m);
    const outputs = outputsIn(printed.join(''));
    const lines = results.matchAll(/^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b/gm);
    const statuses = [...lines].map(([, name = '', status = '']) => ({ name, status }));
    // What a test's own processes print can break its line, so the list of failures at the end counts too.
    const failed = new Set(statuses.flatMap(({ name, status }) => (status === 'FAILED' ? name : [])));
    const listed = printed.at(-1)?.split('\n\ntest result: ', 1)[0]?.split('\n').slice(1) ?? [];
    if (listed.every((line) => line.startsWith('    ')))
      for (const name of listed.map((line) => line.trim()))
        if (!failed.has(name)) statuses.push({ name, status: 'FAILED' });
    for (const { name, status } of statuses) {
      const output = outputs.get(name);
      const [, file, line] = (doctests && /^(\S+) - .*\(line (\d+)\)/.exec(name)) || [];
      const names = doctests ? [name.replace(/ ?\(line \d+\)/, '')] : name.split('::');
      const place = { file, line: Number(line) || undefined, isInCode: doctests ? true : undefined };
      tests.push({ group, names, outcome: OUTCOMES[status] ?? 'failed', output, ...place });
    }
    // A target with no harness prints no count.
    if (!/^running \d+ tests?$/m.test(target) || /^test result: /m.test(target)) continue;
    if (/process didn't exit successfully/.test(target))
      tests.push({ group, names: [], outcome: 'failed', output: target });
    else isComplete = false;
  }
  if (targets.length === 0 && exit !== 0) {
    const output = build.replace(/^ +(Compiling|Blocking|Locking) .*\n/gm, '');
    tests.push({ group: '', names: [], outcome: 'failed', output });
  }
  return { tests: await withLocations(tests, context), isComplete: isComplete && explainsExit(tests, exit) };
}

/** What each failed test printed, by its name. */
function outputsIn(failures: string): Map<string, string> {
  const outputs = new Map<string, string>();
  for (const part of failures.split(/^---- /m)) {
    const [title, name] = /^(.*) stdout ----\n/.exec(part) ?? [];
    if (title && name && !outputs.has(name)) outputs.set(name, part.slice(title.length));
  }
  return outputs;
}

/** Cargo names no file, so each test gets the one with a function of its name whose path is most like the test's. */
async function withLocations(tests: RawTestResult[], { files }: TestPathContext): Promise<RawTestResult[]> {
  const places = new Map<string, { file: string; line: number }[]>();
  for (const [file, text] of await files.texts(files.matching(/\.rs$/))) {
    for (const [at, line] of (/#\[[\w:]*test/.test(text) ? text.split('\n') : []).entries()) {
      const name = /\bfn (\w+)\s*\(/.exec(line)?.[1];
      if (name) places.set(name, [...(places.get(name) ?? []), { file, line: at + 1 }]);
    }
  }
  return tests.map((test) => {
    if (test.isInCode) return test;
    const words = [...test.names, ...test.group.split(/[ /.]/)];
    const likeness = ({ file }: { file: string }): number =>
      file
        .replaceAll('-', '_')
        .split(/[/.]/)
        .reduce((sum, word) => sum + (words.includes(word) ? 2 : -1), 0);
    const [place] = (places.get(test.names.at(-1) ?? '') ?? []).toSorted((a, b) => likeness(b) - likeness(a));
    return { ...test, ...place, isInCode: place && !/(^|\/)tests\//.test(place.file) };
  });
}
