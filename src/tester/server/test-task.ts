import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { entryAt } from '../../base/fs/files.js';
import { field } from '../../base/json.js';
import { firstLine, printable } from '../../base/text/printable.js';
import { answerIn } from '../proposal/answer.js';
import { testableIds } from '../proposal/surface.js';
import { runnerGuide, type SuiteRunner, TEST_FILES } from '../runners.js';
import { withCheckout } from '../suite/checkout.js';
import { SuiteChange } from '../suite/suite-change.js';
import { filesUnder, ownerOf, readSuite, type SuiteFiles } from '../suite/suite-files.js';
import { CloneToolHost } from './clone-tool-host.js';
import { ground } from './grounding.js';
import { type AgreedIds, Images } from './images.js';
import type { Job } from './job.js';
import { branchOf } from './names.js';
import type { Payload } from './payloads.js';
import { RemoteRepository } from './repository.js';
import { assign } from './session.js';
import type { TestedComponent } from './sidecar.js';
import { promptOf, quoting, taskWords } from './task-words.js';

type TestReply = { accepted: true; branch: string; images: string[] } | { accepted: false; because: string };

type Task = Payload<'test-task'>;

const HOW = `## How this works

You are in the testing repository. Look around with \`list_files\`, \`search\` and \`Read\`. Nobody reads along, and your work is
committed for you. If you judged failures, end with the judgements as one fenced JSON object, and write no file for them.`;

export async function testTask(job: Job, task: Task): Promise<TestReply> {
  const { sidecar, log } = job;
  const images = new Images(job, task.task_id);
  const testing = await RemoteRepository.clone(job, sidecar.source_repo, 'testing');
  const branch = branchOf('test', task.task_id);
  const fork = await checkOut(job, testing, branch);
  const writable = await log.step('preflight', {}, () => readyComponents(job, task, testing, images));
  const built = sidecar.components.filter(({ name }) => task.components.includes(name));
  await images.logSubjects(built);

  const { written, faults } = await writeTests(job, task, testing, writable, fork);
  if (faults) return { accepted: false, because: `The tests do not cover the agreed surface. ${faults.join(' ')}` };
  await commit(testing, task, written);

  const owners = (await testing.paths(['diff', '-z', '--name-only', '--no-renames', fork, 'HEAD', '--'])).map((path) =>
    ownerOf(sidecar.components, path),
  );
  const changed = writable.filter((component) => owners.includes(component));
  if (changed.length === 0 && !task.remediation_context)
    throw new Error(`The agent wrote no test under ${rootsOf(writable).join(', ')}, so there is nothing to publish.`);
  await log.step('push', { branch }, () => testing.push(branch));
  const refs: string[] = [];
  for (const component of changed.length > 0 ? changed : built) {
    const ref = await images.publish(testing, component, idsOf(task, component)).catch((error) => {
      throw new Error(`${messageOf(error)}\nThe tests are whole on ${branch}, and another request goes on from there.`);
    });
    if (ref) refs.push(ref);
  }
  return refs.length > 0
    ? { accepted: true, branch, images: refs }
    : { accepted: false, because: 'There are no tests to build an image from.' };
}

const rootsOf = (components: readonly TestedComponent[]): string[] => components.map(({ tests }) => tests);

const idsOf = (task: Task, { name }: TestedComponent): AgreedIds => ({
  own: testableIds((task.acceptance_surface ?? []).filter((entry) => field(entry, 'component') === name)),
  all: testableIds(task.acceptance_surface ?? []),
});

/**
 * Goes on from the task's branch if it has commits that the default one lacks, with the default one merged in, so that
 * a Dockerfile or tag that was mended there counts. Gives the commit at which the two part.
 */
async function checkOut({ log }: Job, testing: RemoteRepository, branch: string): Promise<string> {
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

/** The components whose image can be made. Throws if one that the task concerns is not among them. */
async function readyComponents(
  { sidecar }: Job,
  task: Task,
  testing: RemoteRepository,
  images: Images,
): Promise<TestedComponent[]> {
  const concerned = [...task.components, ...(task.acceptance_surface ?? []).map((entry) => field(entry, 'component'))];
  const ready: TestedComponent[] = [];
  const faults: string[] = [];
  for (const component of sidecar.components) {
    const obstacles = await images.obstacles(testing, component);
    if (obstacles.length === 0) ready.push(component);
    else if (concerned.includes(component.name)) faults.push(...obstacles);
  }
  if (faults.length > 0) throw new Error(faults.join(' '));
  return ready;
}

async function writeTests(
  job: Job,
  task: Task,
  testing: RemoteRepository,
  components: TestedComponent[],
  fork: string,
): Promise<{ written: string[]; faults?: string[] }> {
  const { sidecar, log } = job;
  const roots = rootsOf(components);
  const before = await withCheckout(testing.git, fork, roots, (folder) => readSuite(folder, roots));
  const runs = components.map(({ name, tests, dockerfile }) => ({
    name,
    tests,
    runner: dockerfile === undefined ? ('pytest' as const) : undefined,
  }));
  const changeSince = (suite: SuiteFiles): SuiteChange =>
    new SuiteChange(task.acceptance_surface ?? [], runs, readSuite(testing.folder, roots), suite);
  // With those of this task's earlier attempts.
  const kept = changeSince(readSuite(testing.folder, roots)).earlier;
  const host = new CloneToolHost(testing.folder, {
    roots,
    allows: (path) => components.some((component) => component === ownerOf(sidecar.components, path)),
    onStray: (path) => log.event('warning', 'stray-edit', { path }),
  });
  const runnerOf = ({ tests, dockerfile }: TestedComponent): SuiteRunner =>
    dockerfile !== undefined && filesUnder(`${testing.folder}/${tests}`).some((path) => TEST_FILES.cases.test(path))
      ? 'cases'
      : 'pytest';
  const parts = [
    promptOf('write-tests'),
    ...taskWords(task, components),
    `Only these were built for this task, and will be running: ${task.components.join(', ')}.`,
    ...quoting('The agreed surface', task.acceptance_surface ?? 'None was agreed. Test the definition of done.'),
    ...quoting('Your datasets', task.datasets),
    ...quoting('The verdict on the last attempt was red', task.remediation_context),
    ...[...new Set(components.map(runnerOf))].map(
      (runner) =>
        `## Tests for ${runner}\n\nIf the suite there is of another kind, follow it.\n\n${runnerGuide(runner)}`,
    ),
    ...(await ground(job, testing.folder, roots)),
    HOW,
  ];
  const { faults } = await assign(job, {
    host,
    prompt: parts.join('\n\n'),
    turns: 60,
    seconds: 1800,
    check(said) {
      const judgements = answerIn(said)?.judgements;
      if (judgements) log.event('info', 'failures-judged', { judgements });
      const missing = changeSince(before).problems(kept);
      return missing.length > 0 ? { faults: missing } : { value: true };
    },
  });
  return { written: [...host.written], faults };
}

/** Only what the guard let the agent write is staged, even if the repository ignores it. */
async function commit(testing: RemoteRepository, { task_id, title }: Task, written: string[]): Promise<void> {
  const files = written.filter((path) => entryAt(join(testing.folder, path))?.isDirectory() !== true);
  if (files.length > 0) await testing.git(['update-index', '--add', '--remove', '--', ...files]);
  if ((await testing.paths(['diff', '-z', '--cached', '--name-only'])).length === 0) return;
  const subject = `Test ${task_id}: ${firstLine(printable(title), 72)}`;
  await testing.git(['commit', '--quiet', `--message=${subject}`, `--message=Task: ${task_id}`]);
}
