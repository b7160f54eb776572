import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { type Builder, buildAndPush, builderOf } from './builder.js';
import type { Job } from './job.js';
import { branchOf, imageOf, tagNameOf, taskSlugOf } from './names.js';
import { RemoteRepository } from './repository.js';
import type { TestedComponent } from './sidecar.js';

const PLUGIN = 'runthrough_pytest.py';

/** The expectations that an image's tests may be named for, and those of them that must have a test in it. */
export interface AgreedIds {
  all: string[];
  own: string[];
}

/** The test images of one task. All that they need is looked at before the agent starts. */
export class Images {
  private readonly registry: string;
  private readonly builder: Builder;

  /** Throws if no image at all could be published. */
  constructor(
    private readonly job: Job,
    private readonly task: string,
  ) {
    if (!job.config.registry)
      throw new Error('IMAGE_REGISTRY is not set, so no test image can be pushed. Set it, as ghcr.io/owner.');
    this.registry = job.config.registry;
    this.builder = builderOf(job.config.env);
  }

  /** Why a component's image could not be made. */
  async obstacles(testing: RemoteRepository, component: TestedComponent): Promise<string[]> {
    const tag = tagNameOf(this.job.sidecar.capability, component.name, 'tests');
    return [
      ...((await testing.version(tag))
        ? []
        : [`${testing.name} has no version tag for ${component.name}. Tag its default branch ${tag}/v0.1.0.`]),
      ...(this.dockerfileOf(testing, component)
        ? []
        : [
            `${testing.name} has no ${join(component.dockerfile ?? '', 'Dockerfile')}, which ${component.name} names. Add it.`,
          ]),
    ];
  }

  /** Gives the image's name, or nothing for a component that has no tests at all. */
  async publish(testing: RemoteRepository, component: TestedComponent, ids: AgreedIds): Promise<string | undefined> {
    const ref = await this.refOf(testing, component, 'tests', component.tests);
    const context = join(testing.folder, component.tests).replace(/\/$/, '');
    if (!ref || !existsSync(context)) return undefined;
    const dockerfile = this.dockerfileOf(testing, component) ?? context;
    if (component.dockerfile === undefined) {
      rmSync(join(context, PLUGIN), { force: true });
      const plugin = readFileSync(join(dockerfile, PLUGIN), 'utf8');
      writeFileSync(
        join(context, PLUGIN),
        plugin.replace(/^AGREED = .*/m, () => `AGREED = ${JSON.stringify(ids)}`),
      );
    }
    await this.job.log.step('build', { component: component.name, image: ref }, () =>
      buildAndPush(this.job, this.builder, { ref, context, dockerfile }),
    );
    return ref;
  }

  /** Logs the images that the tests are for. The clone has no files, and lies where the agent cannot look. */
  async logSubjects(components: readonly TestedComponent[]): Promise<void> {
    const { job } = this;
    try {
      const flags = ['--bare', '--single-branch', `--branch=${branchOf('impl', this.task)}`];
      const built = await RemoteRepository.clone(job, job.sidecar.implementation_repo, 'implementation.git', flags);
      const images: Record<string, string | null> = {};
      for (const one of components)
        images[one.name] = (await this.refOf(built, one, 'component', `${one.name}/`)) ?? null;
      job.log.event('info', 'images-under-test', { images });
    } catch (error) {
      // The tests need nothing from there.
      job.log.event('warning', 'images-under-test', { error: messageOf(error) });
    }
  }

  private async refOf(
    repository: RemoteRepository,
    { name }: TestedComponent,
    kind: 'component' | 'tests',
    folder: string,
  ): Promise<string | undefined> {
    const { capability } = this.job.sidecar;
    const [version, sha] = [
      await repository.version(tagNameOf(capability, name, kind)),
      await repository.lastChangeOf(folder),
    ];
    return (
      version && sha && `${imageOf(this.registry, capability, name, kind)}:${version}-${taskSlugOf(this.task)}-${sha}`
    );
  }

  /** In the testing repository, or else beside the sidecar. */
  private dockerfileOf(testing: RemoteRepository, { dockerfile }: TestedComponent): string | undefined {
    if (dockerfile === undefined) return join(packageRoot(), 'runners');
    const folders = [testing.folder, this.job.sidecar.folder].map((folder) =>
      join(folder, dockerfile).replace(/\/$/, ''),
    );
    return folders.find((folder) => existsSync(join(folder, 'Dockerfile')));
  }
}
