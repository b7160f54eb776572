/** The names that callers work out for themselves, and so must never change. */

/** What a registry allows between two slashes of an image's name. */
export const IMAGE_PART = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;

export function registryPathOf(capability: string): string | undefined {
  const parts = capability.toLowerCase().split('.');
  const at = parts.indexOf('cap');
  return at > 0 && at < parts.length - 1
    ? `${parts.slice(0, at).join('.')}/${parts.slice(at + 1).join('.')}`
    : undefined;
}

export function actorOf(capability: string): { name: string; email: string; slug: string; url: string } {
  const slug = capability.toLowerCase().replaceAll('.', '-');
  return {
    name: `${capability}-testing`,
    email: `${slug}-testing@users.noreply.github.com`,
    slug,
    url: `http://foundry-${slug}-testing`,
  };
}

/** Git allows no space in a branch. */
export const branchOf = (side: 'impl' | 'test', task: string): string => `${side}/${task.trim().replaceAll(' ', '-')}`;

export const taskSlugOf = (task: string): string => task.trim().toLowerCase().replaceAll(' ', '-');

type ImageKind = 'component' | 'tests';

/** What comes before `/vX.Y.Z` in a version tag. */
export function tagNameOf(capability: string, component: string, kind: ImageKind): string {
  return `${capability.toLowerCase()}-${component}${kind === 'tests' ? '-tests' : ''}`;
}

export function imageOf(registry: string, capability: string, component: string, kind: ImageKind): string {
  return `${registry.replace(/\/+$/, '')}/${registryPathOf(capability)}/${component}${kind === 'tests' ? '/tests' : ''}`;
}
