import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { entryAt } from '../../base/fs/files.js';
import { field } from '../../base/json.js';
import { firstLine, printable } from '../../base/text/printable.js';
import { urlVariableOf } from '../../base/url-variable.js';
import { testableIds } from '../proposal/surface.js';
import { ownerOf } from '../suite/suite-files.js';
import { type ImageFacts, ImagePublisher } from './images.js';
import type { TesterJob } from './job.js';
import { branchOf } from './names.js';
import type { TesterPayload } from './payloads.js';
import { TemporaryClone } from './repository.js';
import type { ComponentTests } from './sidecar.js';
import { type WrittenTests, writeTests } from './write-tests.js';

type TestReply = { accepted: true; branch: string; images: string[] } | { accepted: false; because: string };

/** Answers `test-task`: the agent writes the tests, which are then pushed to a branch and published as images. */
export async function testTask(job: TesterJob, task: TesterPayload): Promise<TestReply> {
  const { sidecar, log } = job;
  const images = new ImagePublisher(job, task.task_id);
  const testing = await TemporaryClone.clone(job, sidecar.source_repo, 'testing');
  const branch = branchOf('test', task.task_id);
  const fork = await checkOut(job, testing, branch);
  // Only the components that the task changed are deployed, so no other's tests could pass.
  const built = sidecar.components.filter(({ name }) => task.components.includes(name));
  await log.step('preflight', {}, () => requirePrerequisites(testing, built, images));
  await images.logImagesUnderTest(built);

  const tests = await writeTests(job, task, testing, built, fork);
  if (tests.faults)
    return { accepted: false, because: `The tests do not cover the agreed surface. ${tests.faults.join(' ')}` };
  await commit(testing, task, tests.written);
  // What the agent's commands left besides must not reach an image.
  await testing.git(['clean', '-ffdxq']);

  const paths = await testing.paths(['diff', '-z', '--name-only', '--no-renames', fork, 'HEAD', '--']);
  const owners = paths.map((path) => ownerOf(sidecar.components, path));
  const changed = built.filter((component) => owners.includes(component));
  if (changed.length === 0 && !task.remediation_context && !task.acceptance_surface?.length)
    throw new Error(
      `The agent wrote no test under ${built.map((one) => one.tests).join(', ')}, so there is nothing to publish.`,
    );
  await log.step('push', { branch }, () => testing.push(branch));
  const refs: string[] = [];
  for (const component of changed.length > 0 ? changed : built) {
    const ref = await images.publish(testing, component, factsOf(job, tests, built, component)).catch((error) => {
      throw new Error(`${messageOf(error)}\nThe tests were pushed to ${branch}. Another request continues from there.`);
    });
    if (ref) refs.push(ref);
  }
  if (refs.length === 0) return { accepted: false, because: 'There are no tests to build an image from.' };
  return { accepted: true, branch, images: refs };
}

function factsOf(
  { sidecar }: TesterJob,
  { surface, change }: WrittenTests,
  built: ComponentTests[],
  { name, tests }: ComponentTests,
): ImageFacts {
  const { all: inherited, skippable } = change.inherited(tests);
  return {
    ...{ inherited, skippable, all: testableIds(surface) },
    own: testableIds(surface.filter((entry) => field(entry, 'component') === name)),
    absent: sidecar.components.flatMap((one) => (built.includes(one) ? [] : urlVariableOf(one.name))),
  };
}

async function requirePrerequisites(
  testing: TemporaryClone,
  built: ComponentTests[],
  images: ImagePublisher,
): Promise<void> {
  const missing: string[] = [];
  for (const component of built) missing.push(...(await images.missingPrerequisites(testing, component)));
  if (missing.length > 0) throw new Error(missing.join(' '));
}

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

/** Stages exactly the files that the agent was allowed to write, even if the repository ignores them. */
async function commit(testing: TemporaryClone, { task_id, title }: TesterPayload, written: string[]): Promise<void> {
  const files = written.filter((path) => entryAt(join(testing.folder, path))?.isDirectory() !== true);
  if (files.length > 0) await testing.git(['update-index', '--add', '--remove', '--', ...files]);
  if ((await testing.paths(['diff', '-z', '--cached', '--name-only'])).length === 0) return;
  const subject = `Test ${task_id}: ${firstLine(printable(title), 72)}`;
  await testing.git(['commit', '--quiet', `--message=${subject}`, `--message=Task: ${task_id}`]);
}
