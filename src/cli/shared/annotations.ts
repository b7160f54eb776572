import { randomUUID } from 'node:crypto';
import { projectRoot } from '../../base/fs/paths.js';
import { InvalidInput } from '../../input/problems.js';
import { annotationOf, type CiAnnotation, toGithub } from '../../scenario/reporters/annotations.js';
import type { Invocation } from '../invocation.js';

/**
 * Runs `work`, and with `--github` then prints the annotations that it collected. GitHub obeys any log line that looks
 * like a workflow command, so those are switched off while untrusted text is printed.
 */
export async function withAnnotations(
  { options, out }: Invocation<'check' | 'prove' | 'test'>,
  work: (annotations: CiAnnotation[]) => Promise<number>,
): Promise<number> {
  const annotations: CiAnnotation[] = [];
  if (!options.github) return work(annotations);
  const print = (lines: string[]): void => (out.json ? out.warn(lines) : out.print(lines));
  const token = randomUUID();
  print([`::stop-commands::${token}`]);
  try {
    return await work(annotations);
  } catch (error) {
    if (error instanceof InvalidInput) annotations.push(...error.problems.map((one) => annotationOf(one, 'Not valid')));
    throw error;
  } finally {
    const checkout = process.env.GITHUB_WORKSPACE || projectRoot('.');
    print([`::${token}::`, ...new Set(annotations.map((one) => toGithub(one, checkout)))]);
  }
}
