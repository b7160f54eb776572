// The session of `test-task`, in which the agent extends the suite.
import { field } from '../../base/json.js';
import { parseAnswer } from '../proposal/answer.js';
import { asText, isBlank } from '../proposal/proposal.js';
import { type RunnerName, runnerGuide, TEST_FILES } from '../runners.js';
import { withCheckout } from '../suite/checkout.js';
import { SuiteChange } from '../suite/suite-change.js';
import { filesUnder, isSuiteFile, ownerOf, readSuite, type SuiteFiles } from '../suite/suite-files.js';
import { CloneShell } from './agent/clone-shell.js';
import { CloneToolHost } from './agent/clone-tool-host.js';
import { phasePrompt, quotedSection, taskSections } from './agent/prompt.js';
import { runSession } from './agent/session.js';
import { fetchSources } from './grounding.js';
import type { TesterJob } from './job.js';
import type { TesterPayload } from './payloads.js';
import type { TemporaryClone } from './repository.js';
import type { ComponentTests } from './sidecar.js';

/** What the agent did. */
export interface WrittenTests {
  /** The paths that it changed. */
  written: string[];
  /** The entries of the surface that can be tested on the components that were built. */
  surface: unknown[];
  change: SuiteChange;
  faults?: string[];
}

const SESSION_NOTES = `## How this works

You are in the testing repository. Look around with \`list_files\`, \`search\` and \`Read\`. No person is watching this session, and your work is
committed for you. If you judged failures, end with the judgements as one fenced JSON object, and write no file for them.`;

/** Has the agent write tests for the components that were `built`. `fork` is the commit with the suite as it was before the task. */
export async function writeTests(
  job: TesterJob,
  task: TesterPayload,
  testing: TemporaryClone,
  built: ComponentTests[],
  fork: string,
): Promise<WrittenTests> {
  const { sidecar, log } = job;
  const roots = built.map(({ tests }) => tests);
  const absent = sidecar.components.flatMap((one) => (built.includes(one) ? [] : one.name));
  const isAbsent = (name: unknown): boolean => absent.some((one) => one === name);
  const agreed = (task.acceptance_surface ?? []).filter((entry) => !isAbsent(field(entry, 'component')));
  let surface = agreed;
  const before = await withCheckout(testing.git, fork, roots, (folder) => readSuite(folder, roots));
  const testsRoots = built.map(({ name, tests, dockerfile }) => ({
    name,
    tests,
    runner: dockerfile === undefined ? ('pytest' as const) : undefined,
  }));
  const changeSince = (suite: SuiteFiles): SuiteChange =>
    new SuiteChange(surface, testsRoots, readSuite(testing.folder, roots), suite);
  // No test that is there now may be removed, including those of this task's earlier attempts.
  const required = changeSince(readSuite(testing.folder, roots)).earlier;
  const allows = (path: string): boolean => built.some((one) => one === ownerOf(sidecar.components, path));
  const prompt = [
    ...promptOf(task, testing, built, task.acceptance_surface ? agreed : undefined, absent),
    ...(await fetchSources(job, testing.folder, roots)),
    job.hasSandbox ? SESSION_NOTES : `${SESSION_NOTES} You have no shell here.`,
  ].join('\n\n');
  const shell = job.hasSandbox ? new CloneShell(job, testing.folder, built) : undefined;
  const host = new CloneToolHost(testing.folder, {
    roots,
    allows,
    shell,
    onRefused: (path) => log.event('warning', 'stray-edit', { path }),
  });
  const { faults } = await runSession(job, {
    ...{ host, prompt, turns: 60, seconds: 1800 },
    check(reply) {
      const { judgements, not_built: moved } = parseAnswer(reply) ?? {};
      if (judgements) log.event('info', 'failures-judged', { judgements });
      // Only an entry that names no component can be said to belong to another.
      if (moved)
        surface = agreed.filter(
          (one) => !(isBlank(field(one, 'component')) && isAbsent(field(moved, asText(field(one, 'id'))))),
        );
      const missing = changeSince(before).problems(required);
      return missing.length > 0 ? { faults: missing } : { value: true };
    },
  }).finally(() => shell?.close());
  const untested = (task.acceptance_surface ?? [])
    .filter((entry) => !surface.includes(entry))
    .map((entry) => field(entry, 'id'));
  if (untested.length > 0) log.event('warning', 'not-built', { components: absent, expectations: untested });
  const byShell = await testing.paths([
    'ls-files',
    '-z',
    '--modified',
    '--deleted',
    '--others',
    '--exclude-standard',
    '--',
    ...roots,
  ]);
  const isOwn = (path: string): boolean => allows(path) && isSuiteFile(path.slice(ownerOf(built, path)?.tests.length));
  return {
    written: [...new Set([...host.written, ...byShell.filter(isOwn)])],
    surface,
    change: changeSince(before),
    faults,
  };
}

function promptOf(
  task: TesterPayload,
  { folder }: TemporaryClone,
  built: ComponentTests[],
  surface: unknown[] | undefined,
  absent: string[],
): string[] {
  const runnerOf = ({ tests, dockerfile }: ComponentTests): RunnerName =>
    dockerfile !== undefined && filesUnder(`${folder}/${tests}`).some((path) => TEST_FILES.cases.test(path))
      ? 'cases'
      : 'pytest';
  const notBuilt = `These were not built for this task, will not be running, and get no URL: ${absent.join(', ')}. Their expectations are left out below.
If one that names no component can be tested only on one of these, write no test for it, and end with a fenced JSON object such as
\`{ "not_built": { "E2": "${absent[0]}" } }\`.`;
  return [
    phasePrompt('write-tests'),
    ...taskSections(task, built),
    ...(absent.length > 0 ? [notBuilt] : []),
    ...quotedSection('The agreed surface', surface ?? 'None was agreed. Test the definition of done.'),
    ...quotedSection('Your datasets', task.datasets),
    ...quotedSection('The verdict on the last attempt was red', task.remediation_context),
    ...[...new Set(built.map(runnerOf))].map(
      (runner) =>
        `## Tests for ${runner}\n\nIf the suite there is of another kind, follow it.\n\n${runnerGuide(runner)}`,
    ),
  ];
}
