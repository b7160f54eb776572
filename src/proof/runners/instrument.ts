// Makes each runner that a command starts write a report, whatever script or package manager is in between.
import { copyFileSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { makeFolder } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { which } from '../../base/process/which.js';
import { shellWord } from '../../input/shell-line.js';
import { NESTED, REPORTS, SELECTION } from './protocol.js';
import type { TestSelection } from './types.js';

const FILES = [
  'dist/proof-preload.cjs',
  'dist/proof-node-reporter.cjs',
  'dist/proof-mocha-reporter.cjs',
  'runners/runthrough_proof.py',
];
/** The most tests that are selected by name. A longer list would not fit on a command line. */
export const MAX_SELECTED_NAMES = 200;

interface TestCommand {
  argv: string[];
  env: NodeJS.ProcessEnv;
}

/** Fills the new folder `tools`, and returns a command whose test runners write their reports to `tools/reports`. */
export function instrument(tools: string, { argv, env }: TestCommand, selection?: TestSelection): TestCommand {
  const [bin, reports] = [join(tools, 'bin'), join(tools, REPORTS)];
  const metadata = join(tools, 'runthrough_proof-1.dist-info');
  for (const folder of [bin, reports, metadata]) makeFolder(folder);
  for (const file of FILES) copyFileSync(join(packageRoot(), file), join(tools, basename(file)));
  writeFileSync(join(tools, SELECTION), JSON.stringify(selection ?? null));
  // It is registered as an installed plug-in, so pytest still starts if a script replaces PYTHONPATH. JUnit is the fallback.
  writeFileSync(join(metadata, 'METADATA'), 'Metadata-Version: 2.1\nName: runthrough_proof\nVersion: 1\n');
  writeFileSync(join(metadata, 'entry_points.txt'), '[pytest11]\nrunthrough_proof = runthrough_proof\n');

  const nodeOptions = [
    `--require ${JSON.stringify(join(tools, 'proof-preload.cjs'))}`,
    '--test-reporter=spec --test-reporter-destination=stdout',
    `--test-reporter ${JSON.stringify(join(tools, 'proof-node-reporter.cjs'))} --test-reporter-destination=stdout`,
  ].join(' ');
  const shims = { node: nodeShim(nodeOptions, selection), go: goShim(selection), cargo: cargoShim(selection) };
  const [program = '', ...args] = argv;
  const isShimmed = isAbsolute(program) && basename(program) in shims;
  const PATH = [...(isShimmed ? [dirname(program)] : []), env.PATH].join(delimiter);
  for (const [name, body] of Object.entries(shims)) {
    if (which(name, { PATH })) writeFileSync(join(bin, name), shimFor(name, bin, reports, body), { mode: 0o755 });
  }
  const joined = (separator: string, ...parts: (string | undefined)[]): string => parts.filter(Boolean).join(separator);
  return {
    argv: isShimmed ? [basename(program), ...args] : argv,
    env: {
      PATH: joined(delimiter, bin, PATH),
      NODE_OPTIONS: joined(' ', env.NODE_OPTIONS, nodeOptions),
      PYTHONPATH: joined(delimiter, env.PYTHONPATH, tools),
      PYTEST_ADDOPTS: joined(' ', env.PYTEST_ADDOPTS, `--junitxml=${shellWord(join(reports, 'junit-pytest.xml'))}`),
      NODE_TEST_CONTEXT: undefined,
      [NESTED]: undefined,
    },
  };
}

function shimFor(name: string, bin: string, reports: string, body: string): string {
  return `#!/bin/sh
real=$(PATH=\${PATH##*${shellWord(bin)}:}; command -v ${name})
[ -n "$${NESTED}" ] && exec "$real" "$@"
report=${shellWord(reports)}/${name}-$$
${body}
`;
}

/** A script may replace NODE_OPTIONS, and Node refuses a reporter with no destination once there are several. */
function nodeShim(options: string, selection?: TestSelection): string {
  const patterns = [...new Set(selection?.names?.flat())].map((name) =>
    shellWord(`--test-name-pattern=^${escapeRegExp(name)}$`),
  );
  return `own=${shellWord(options)}
given="\${NODE_OPTIONS%%"$own"*} $*"
case $NODE_OPTIONS in *"$own"*) ;; *) NODE_OPTIONS="$NODE_OPTIONS $own";; esac
case "$given $NODE_OPTIONS" in *"--test-reporter-destination stdout"*) ;; *) case $given in
  *--test-reporter-destination*) ;; *--test-reporter*) NODE_OPTIONS="$NODE_OPTIONS --test-reporter-destination stdout";;
esac;; esac
export NODE_OPTIONS
for word; do case $word in --test) set -- ${patterns.join(' ')} "$@";; -*) ;; *) break;; esac; done
exec "$real" "$@"`;
}

/** Errors that look like denials are also printed, because the sandbox detects denials from the command's output. */
function goShim(selection?: TestSelection): string {
  const names = selection?.goTests ?? [];
  const only = names.length > 0 && names.length <= MAX_SELECTED_NAMES ? shellWord(`-run=^(${names.join('|')})$`) : '';
  return `[ "$1" = -C ] && { cd "$2" || exit; shift 2; }
[ "$1" = test ] || exec "$real" "$@"
shift
[ "$1" = -C ] && { cd "$2" || exit; shift 2; }
for word; do shift; [ "$word" = -failfast ] || set -- "$@" "$word"; done
"$real" list -m -f 'module {{.Path}} {{.Dir}}' > "$report" 2> /dev/null
${NESTED}=1 "$real" test -json -count=1 ${only} "$@" >> "$report"
code=$?; printf '\\nexit %s\\n' $code >> "$report"
[ $code = 0 ] || grep -iE 'refused|denied|read-only|lookup' "$report"
exit $code`;
}

/** The flags that are dropped would hide the results, or mix what tests print into them. */
function cargoShim(selection?: TestSelection): string {
  const filters = (selection?.names ?? []).map((names) => shellWord(names.join('::').split(' ', 1).join()));
  return `for word; do case $word in test|t) found=1; break;; -*|+*) ;; *) break;; esac; done
[ -n "$found" ] || exec "$real" "$@"
for word; do shift; case $word in
  -q|--quiet|--nocapture|--no-capture|--show-output|--no-fail-fast|--format=*) ;;
  test|t) if [ -n "$found" ]; then set -- "$@" test --no-fail-fast; found=; else set -- "$@" "$word"; fi;;
  --) dashes=1; set -- "$@" --;;
  *) set -- "$@" "$word";;
esac; done
${filters.length > 0 ? `[ -n "$dashes" ] || set -- "$@" -- ${filters.join(' ')}` : ''}
${NESTED}=1 CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false "$real" "$@" > "$report" 2>&1
code=$?; cat "$report"; printf '\\nexit %s\\n' $code >> "$report"; exit $code`;
}
