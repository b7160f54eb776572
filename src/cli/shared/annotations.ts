import { randomUUID } from 'node:crypto';
import { projectRoot } from '../../base/fs/paths.js';
import { InvalidInput } from '../../input/problems.js';
import { type Annotation, annotationOf, toGithub } from '../../scenario/reporters/annotations.js';
import type { Invocation } from '../invocation.js';

/**
 * Does a command's work, and under `--github` then prints the annotations that it added. GitHub obeys any line of a log
 * that looks like a command, so it is told to obey none while people's texts are printed.
 */
export async function withAnnotations(
  { options, out }: Invocation<'check' | 'prove' | 'test'>,
  work: (annotations: Annotation[]) => Promise<number>,
): Promise<number> {
  const annotations: Annotation[] = [];
  if (!options.github) return work(annotations);
  const print = (lines: string[]): void => (out.json ? out.warn(lines) : out.say(lines));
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
