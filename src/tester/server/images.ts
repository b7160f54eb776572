import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { buildAndPush, findBuilder, type ImageBuilderName } from './builder.js';
import type { TesterJob } from './job.js';
import { branchOf, type ImageRole, imageOf, tagNameOf, taskSlugOf } from './names.js';
import { TemporaryClone } from './repository.js';
import type { ComponentTests } from './sidecar.js';

const PLUGIN = 'runthrough_pytest.py';

/** What the plugin in an image knows of the task. `runners/runthrough_pytest.py` says what each list is. */
export type ImageFacts = Record<'all' | 'own' | 'inherited' | 'skippable' | 'absent', string[]>;

/** Publishes the test images of one task. Their prerequisites can be checked before the agent starts. */
export class ImagePublisher {
  private readonly registry: string;
  private readonly builder: ImageBuilderName;

  /** Throws if no image at all could be published. */
  constructor(
    private readonly job: TesterJob,
    private readonly task: string,
  ) {
    if (!job.config.registry)
      throw new Error('IMAGE_REGISTRY is not set, so no test image can be pushed. Set it, as ghcr.io/owner.');
    this.registry = job.config.registry;
    this.builder = findBuilder(job.config.env);
  }

  /** Describes each thing that a component's image needs and does not have. */
  async missingPrerequisites(testing: TemporaryClone, component: ComponentTests): Promise<string[]> {
    const tag = tagNameOf(this.job.sidecar.capability, component.name, 'tests');
    const missing: string[] = [];
    if (!(await testing.version(tag)))
      missing.push(`${testing.name} has no version tag for ${component.name}. Tag its default branch ${tag}/v0.1.0.`);
    const dockerfile = join(component.dockerfile ?? '', 'Dockerfile');
    if (!this.dockerfileOf(testing, component))
      missing.push(`${testing.name} has no ${dockerfile}, which ${component.name} names. Add it.`);
    return missing;
  }

  /** Returns the image's reference, or undefined for a component that has no tests at all. */
  async publish(testing: TemporaryClone, component: ComponentTests, facts: ImageFacts): Promise<string | undefined> {
    const ref = await this.refOf(testing, component, 'tests');
    const context = resolve(testing.folder, component.tests);
    if (!ref || !existsSync(context)) return undefined;
    const dockerfile = this.dockerfileOf(testing, component) ?? context;
    if (component.dockerfile === undefined || existsSync(join(context, PLUGIN))) {
      rmSync(join(context, PLUGIN), { force: true });
      const template = readFileSync(join(packageRoot(), 'runners', PLUGIN), 'utf8');
      const plugin = template.replace(/^AGREED = .*/m, () => `AGREED = ${JSON.stringify(facts)}`);
      writeFileSync(join(context, PLUGIN), plugin);
    }
    await this.job.log.step('build', { component: component.name, image: ref }, () =>
      buildAndPush(this.job, this.builder, { ref, context, dockerfile }),
    );
    return ref;
  }

  /** Logs the images that the tests will run against. The clone is bare, and outside what the agent can read. */
  async logImagesUnderTest(components: readonly ComponentTests[]): Promise<void> {
    const { job } = this;
    try {
      const flags = ['--bare', '--single-branch', `--branch=${branchOf('impl', this.task)}`];
      const built = await TemporaryClone.clone(job, job.sidecar.implementation_repo, 'implementation.git', flags);
      const images: Record<string, string | null> = {};
      for (const one of components) images[one.name] = (await this.refOf(built, one, 'component')) ?? null;
      job.log.event('info', 'images-under-test', { images });
    } catch (error) {
      // The tests need nothing from that repository, so this is only a warning.
      job.log.event('warning', 'images-under-test', { error: messageOf(error) });
    }
  }

  private async refOf(clone: TemporaryClone, { name, tests }: ComponentTests, kind: ImageRole) {
    const { capability } = this.job.sidecar;
    const version = await clone.version(tagNameOf(capability, name, kind));
    const sha = await clone.lastChangeOf(kind === 'tests' ? tests : `${name}/`);
    const image = imageOf(this.registry, capability, name, kind);
    return version && sha && `${image}:${version}-${taskSlugOf(this.task)}-${sha}`;
  }

  /** The folder of a component's Dockerfile: in the testing repository, or else beside the sidecar. */
  private dockerfileOf(testing: TemporaryClone, { dockerfile }: ComponentTests): string | undefined {
    if (dockerfile === undefined) return join(packageRoot(), 'runners');
    const folders = [testing.folder, this.job.sidecar.folder].map((folder) => resolve(folder, dockerfile));
    return folders.find((folder) => existsSync(join(folder, 'Dockerfile')));
  }
}
