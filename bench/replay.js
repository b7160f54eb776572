// Proves real commits, each against its parent: node bench/replay.js REPOSITORY COUNT [--skip N] [-- COMMAND…]
// The repository is cloned, and is never written. One line of JSON is printed for each commit, and then the totals.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { prove } from '../dist/index.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { skip: { type: 'string', default: '0' }, only: { type: 'string' } },
});
const [source, count, ...command] = positionals;
const top = realpathSync(mkdtempSync(join(tmpdir(), 'replay-')));
const root = join(top, 'project');
const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8', maxBuffer: 2 ** 30 }).trim();
execFileSync('git', ['clone', '--quiet', '--shared', source, root]);
const env = { ...process.env, XDG_CACHE_HOME: join(top, 'cache') };

const SOURCE = /\.([cm]?[jt]sx?|py|go|rs)$/;
const TEST = /(^|\/)(tests?|__tests__)\/|[._](test|spec)\.\w+$/;
const isCode = (path) =>
  SOURCE.test(path) &&
  !TEST.test(path) &&
  !/^(docs?|examples?|bench\w*|\.\w+)\/|(^|\/)setup\.py$|\.config\./.test(path);

/** The latest commits of the main line that change a source file, test or not. */
function* commits() {
  for (const line of git('rev-list', '--first-parent', '--parents', 'HEAD').split('\n')) {
    const [commit, parent] = line.split(' ');
    if (!parent) return;
    const rows = git('diff', '--numstat', '--no-renames', parent, commit)
      .split('\n')
      .map((row) => row.split('\t'));
    const files = rows.map(([added, removed, path = '']) => ({ added: Number(added), removed: Number(removed), path }));
    const tests = files.filter(({ path }) => TEST.test(path));
    const hasCode = files.some(({ path }) => isCode(path));
    // It changes code and adds to the tests, and no line of a test is changed or removed.
    const onlyAdds = hasCode && tests.some(({ added }) => added > 0) && tests.every(({ removed }) => removed === 0);
    if (hasCode || tests.some(({ path }) => SOURCE.test(path))) yield { commit, parent, onlyAdds };
  }
}

const results = [];
let seen = 0;
for (const { commit, parent, onlyAdds } of commits()) {
  if (seen++ < Number(values.skip) || (values.only && !commit.match(`^(${values.only})`))) continue;
  git('checkout', '--quiet', '--force', commit);
  const started = performance.now();
  const { verdict, findings, tests } = await prove({ root, env, base: parent, command, mutants: false });
  const seconds = Math.round((performance.now() - started) / 100) / 10;
  const kinds = [...new Set(findings.map(({ kind }) => kind))];
  results.push({ onlyAdds, verdict });
  const subject = git('log', '-1', '--format=%s');
  console.log(
    JSON.stringify({
      commit: commit.slice(0, 8),
      subject,
      onlyAdds,
      verdict,
      kinds,
      seconds,
      passed: tests.passed,
      failing: tests.failed,
      findings: findings.slice(0, 4),
    }),
  );
  if (results.length === Number(count)) break;
}
rmSync(top, { recursive: true, force: true });
const tally = (some) =>
  ['proved', 'needs_review', 'failed']
    .map((verdict) => `${some.filter((one) => one.verdict === verdict).length} ${verdict}`)
    .join(', ');
console.log(
  `${results.length} commits: ${tally(results)}. Of those that only add tests and code: ${tally(results.filter(({ onlyAdds }) => onlyAdds))}.`,
);
