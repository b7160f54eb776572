import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { entryAt } from '../../base/fs/files.js';
import { field } from '../../base/json.js';
import { firstLine, printable } from '../../base/text/printable.js';
import { parseAnswer } from '../proposal/answer.js';
import { testableIds } from '../proposal/surface.js';
import { type RunnerName, runnerGuide, TEST_FILES } from '../runners.js';
import { withCheckout } from '../suite/checkout.js';
import { SuiteChange } from '../suite/suite-change.js';
import { filesUnder, ownerOf, readSuite, type SuiteFiles } from '../suite/suite-files.js';
import { CloneToolHost } from './clone-tool-host.js';
import { fetchSources } from './grounding.js';
import { type ExpectationIds, ImagePublisher } from './images.js';
import type { TesterJob } from './job.js';
import { branchOf } from './names.js';
import type { TesterPayload } from './payloads.js';
import { phasePrompt, quotedSection, taskSections } from './prompt.js';
import { TemporaryClone } from './repository.js';
import { runSession } from './session.js';
import type { ComponentTests } from './sidecar.js';

type TestReply = { accepted: true; branch: string; images: string[] } | { accepted: false; because: string };

const SESSION_NOTES = `## How this works

You are in the testing repository. Look around with \`list_files\`, \`search\` and \`Read\`. No person is watching this session, and your work is
committed for you. If you judged failures, end with the judgements as one fenced JSON object, and write no file for them.`;

/** Answers `test-task`: the agent writes the tests, which are then pushed to a branch and published as images. */
export async function testTask(job: TesterJob, task: TesterPayload): Promise<TestReply> {
  const { sidecar, log } = job;
  const images = new ImagePublisher(job, task.task_id);
  const testing = await TemporaryClone.clone(job, sidecar.source_repo, 'testing');
  const branch = branchOf('test', task.task_id);
  const fork = await checkOut(job, testing, branch);
  const writable = await log.step('preflight', {}, () => readyComponents(job, task, testing, images));
  const built = sidecar.components.filter(({ name }) => task.components.includes(name));
  await images.logImagesUnderTest(built);

  const { written, faults } = await writeTests(job, task, testing, writable, fork);
  if (faults) return { accepted: false, because: `The tests do not cover the agreed surface. ${faults.join(' ')}` };
  await commit(testing, task, written);

  const paths = await testing.paths(['diff', '-z', '--name-only', '--no-renames', fork, 'HEAD', '--']);
  const owners = paths.map((path) => ownerOf(sidecar.components, path));
  const changed = writable.filter((component) => owners.includes(component));
  if (changed.length === 0 && !task.remediation_context)
    throw new Error(`The agent wrote no test under ${rootsOf(writable).join(', ')}, so there is nothing to publish.`);
  await log.step('push', { branch }, () => testing.push(branch));
  const refs: string[] = [];
  for (const component of changed.length > 0 ? changed : built) {
    const ref = await images.publish(testing, component, idsOf(task, component)).catch((error) => {
      throw new Error(`${messageOf(error)}\nThe tests were pushed to ${branch}. Another request continues from there.`);
    });
    if (ref) refs.push(ref);
  }
  if (refs.length === 0) return { accepted: false, because: 'There are no tests to build an image from.' };
  return { accepted: true, branch, images: refs };
}

const rootsOf = (components: readonly ComponentTests[]): string[] => components.map(({ tests }) => tests);

const idsOf = (task: TesterPayload, { name }: ComponentTests): ExpectationIds => ({
  own: testableIds((task.acceptance_surface ?? []).filter((entry) => field(entry, 'component') === name)),
  all: testableIds(task.acceptance_surface ?? []),
});

/**
 * Continues from the task's branch if it has commits that the default branch lacks. The default branch is merged in, so
 * that a Dockerfile or tag that was fixed there takes effect. Returns the merge base of the two.
 */
async function checkOut({ log }: TesterJob, testing: TemporaryClone, branch: string): Promise<string> {
  const [tip, earlier] = [await testing.commitOf('HEAD'), await testing.commitOf(`refs/remotes/origin/${branch}`)];
  if (!tip)
    throw new Error(`${testing.name} has no commit on its default branch. Make one, and give it a version tag.`);
  const fork = earlier && (await testing.git(['merge-base', tip, earlier])).trim();
  if (!earlier || !fork || fork === earlier) return tip;
  await testing.git(['checkout', '--quiet', '--detach', earlier]);
  try {
    await testing.git(['merge', '--quiet', '--message=Merge the default branch', tip]);
    return tip;
  } catch (error) {
    log.event('warning', 'merge-conflict', { branch, error: messageOf(error) });
    await testing.git(['reset', '--quiet', '--hard', earlier]);
    return fork;
  }
}

/** The components whose image can be built. Throws if one that the task concerns is not among them. */
async function readyComponents(
  { sidecar }: TesterJob,
  task: TesterPayload,
  testing: TemporaryClone,
  images: ImagePublisher,
): Promise<ComponentTests[]> {
  const concerned = [...task.components, ...(task.acceptance_surface ?? []).map((entry) => field(entry, 'component'))];
  const ready: ComponentTests[] = [];
  const errors: string[] = [];
  for (const component of sidecar.components) {
    const missing = await images.missingPrerequisites(testing, component);
    if (missing.length === 0) ready.push(component);
    else if (concerned.includes(component.name)) errors.push(...missing);
  }
  if (errors.length > 0) throw new Error(errors.join(' '));
  return ready;
}

async function writeTests(
  job: TesterJob,
  task: TesterPayload,
  testing: TemporaryClone,
  components: ComponentTests[],
  fork: string,
): Promise<{ written: string[]; faults?: string[] }> {
  const { sidecar, log } = job;
  const roots = rootsOf(components);
  const before = await withCheckout(testing.git, fork, roots, (folder) => readSuite(folder, roots));
  const testsRoots = components.map(({ name, tests, dockerfile }) => ({
    name,
    tests,
    runner: dockerfile === undefined ? ('pytest' as const) : undefined,
  }));
  const changeSince = (suite: SuiteFiles): SuiteChange =>
    new SuiteChange(task.acceptance_surface ?? [], testsRoots, readSuite(testing.folder, roots), suite);
  // No test that is there now may be removed, including those of this task's earlier attempts.
  const required = changeSince(readSuite(testing.folder, roots)).earlier;
  const host = new CloneToolHost(testing.folder, {
    roots,
    allows: (path) => components.some((component) => component === ownerOf(sidecar.components, path)),
    onRefused: (path) => log.event('warning', 'stray-edit', { path }),
  });
  const runnerOf = ({ tests, dockerfile }: ComponentTests): RunnerName =>
    dockerfile !== undefined && filesUnder(`${testing.folder}/${tests}`).some((path) => TEST_FILES.cases.test(path))
      ? 'cases'
      : 'pytest';
  const parts = [
    phasePrompt('write-tests'),
    ...taskSections(task, components),
    `Only these were built for this task, and will be running: ${task.components.join(', ')}.`,
    ...quotedSection('The agreed surface', task.acceptance_surface ?? 'None was agreed. Test the definition of done.'),
    ...quotedSection('Your datasets', task.datasets),
    ...quotedSection('The verdict on the last attempt was red', task.remediation_context),
    ...[...new Set(components.map(runnerOf))].map(
      (runner) =>
        `## Tests for ${runner}\n\nIf the suite there is of another kind, follow it.\n\n${runnerGuide(runner)}`,
    ),
    ...(await fetchSources(job, testing.folder, roots)),
    SESSION_NOTES,
  ];
  const { faults } = await runSession(job, {
    host,
    prompt: parts.join('\n\n'),
    turns: 60,
    seconds: 1800,
    check(reply) {
      const judgements = parseAnswer(reply)?.judgements;
      if (judgements) log.event('info', 'failures-judged', { judgements });
      const missing = changeSince(before).problems(required);
      return missing.length > 0 ? { faults: missing } : { value: true };
    },
  });
  return { written: [...host.written], faults };
}

/** Stages exactly the files that the agent was allowed to write, even if the repository ignores them. */
async function commit(testing: TemporaryClone, { task_id, title }: TesterPayload, written: string[]): Promise<void> {
  const files = written.filter((path) => entryAt(join(testing.folder, path))?.isDirectory() !== true);
  if (files.length > 0) await testing.git(['update-index', '--add', '--remove', '--', ...files]);
  if ((await testing.paths(['diff', '-z', '--cached', '--name-only'])).length === 0) return;
  const subject = `Test ${task_id}: ${firstLine(printable(title), 72)}`;
  await testing.git(['commit', '--quiet', `--message=${subject}`, `--message=Task: ${task_id}`]);
}
