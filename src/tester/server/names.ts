// Callers compute these names for themselves, so they must never change.

/** What a registry allows between two slashes of an image's name. */
export const IMAGE_PART = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;

/** A capability's path in an image name: its first `cap` segment becomes a slash. Undefined if none is in the middle. */
export function registryPathOf(capability: string): string | undefined {
  const parts = capability.toLowerCase().split('.');
  const at = parts.indexOf('cap');
  return at > 0 && at < parts.length - 1
    ? `${parts.slice(0, at).join('.')}/${parts.slice(at + 1).join('.')}`
    : undefined;
}

/** The identity of a capability's tester, as git and its callers know it. */
export function actorOf(capability: string): { name: string; email: string; slug: string; url: string } {
  const slug = capability.toLowerCase().replaceAll('.', '-');
  const email = `${slug}-testing@users.noreply.github.com`;
  return { name: `${capability}-testing`, email, slug, url: `http://foundry-${slug}-testing` };
}

/** The branch of a task's implementation or tests. Git allows no space in its name. */
export const branchOf = (side: 'impl' | 'test', task: string): string => `${side}/${task.trim().replaceAll(' ', '-')}`;

/** A task's id as it appears in an image tag. */
export const taskSlugOf = (task: string): string => task.trim().toLowerCase().replaceAll(' ', '-');

/** Whether an image holds a component or its tests. */
export type ImageRole = 'component' | 'tests';

/** What comes before `/vX.Y.Z` in a version tag. */
export function tagNameOf(capability: string, component: string, kind: ImageRole): string {
  return `${capability.toLowerCase()}-${component}${kind === 'tests' ? '-tests' : ''}`;
}

/** The name of a component's image or of its test image, without a tag. */
export function imageOf(registry: string, capability: string, component: string, kind: ImageRole): string {
  return `${registry.replace(/\/+$/, '')}/${registryPathOf(capability)}/${component}${kind === 'tests' ? '/tests' : ''}`;
}
