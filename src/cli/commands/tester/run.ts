import { resolve } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { isFolder } from '../../../base/fs/files.js';
import { field } from '../../../base/json.js';
import { readText } from '../../../input/encoding.js';
import { parseData } from '../../../input/yaml/data-file.js';
import { testableIds } from '../../../tester/proposal/surface.js';
import { runTests } from '../../../tester/suite/run-tests.js';
import { isGreen, reportOf, verdictOf } from '../../../tester/suite/verdict.js';
import { EXIT, type Invocation } from '../../invocation.js';

/** Runs the tests under a folder, and prints a verdict for each expectation. */
export async function run({ args: [dir = '.'], options, out }: Invocation<'tester run'>): Promise<number> {
  const folder = resolve(dir);
  if (!isFolder(folder)) throw new RunthroughError('usage', `There is no folder ${dir}. Give a tests root.`);
  const ids = options.surface === undefined ? [] : idsIn(options.surface);
  const results = await runTests({ folder, ids, python: options.python, timeoutSeconds: options.maxSeconds });
  const verdict = verdictOf(results, ids);
  out.data({ ok: isGreen(verdict), verdict: Object.fromEntries(verdict), tests: results });
  out.print([reportOf(results, verdict)]);
  return isGreen(verdict) ? EXIT.done : EXIT.failed;
}

function idsIn(file: string): string[] {
  const value = parseData(file, readText(file));
  const entries = field(value, 'expectations') ?? value;
  if (Array.isArray(entries)) return testableIds(entries);
  throw new RunthroughError('usage', `${file} must be a list of expectations, or a proposal.`);
}
