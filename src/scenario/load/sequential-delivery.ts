// Release 0.1.0's `delivery` had a phase for each review. What was stored for it is played on the variant that still has them.
import { dirname, join } from 'node:path';
import { InvalidInput } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { isMapping } from '../../input/zod-issues.js';
import { shippedNameOf } from '../../workflow/load/locate.js';

const REVIEW_PHASE = /["/](self|critic|security)-review(\.md)?"/;
const CHILD_RUN = /"(in|children)":|"reviews["/]/;

/** The file to load in place of `file`, for scenarios or phases whose JSON is `stored`. */
export function fileForStored(file: string, stored: () => string): string {
  if (shippedNameOf(file) !== 'delivery') return file;
  const text = stored();
  return REVIEW_PHASE.test(text) && !CHILD_RUN.test(text) ? join(dirname(file), 'sequential.yaml') : file;
}

/** A scenario's values as JSON, with those of the files that it includes. */
export function jsonWithIncludes(yaml: YamlFile, seen = new Set([yaml.file])): string {
  const steps = [yaml.raw(['steps']) ?? yaml.raw()].flat();
  const included = steps.flatMap((step) =>
    isMapping(step) && step.include ? (yaml.resolvePath(String(step.include)) ?? []) : [],
  );
  const texts = included.flatMap((file) => {
    try {
      return seen.has(file) ? [] : jsonWithIncludes(new YamlFile(file), seen.add(file));
    } catch (error) {
      // Reading the steps reports it.
      if (error instanceof InvalidInput) return [];
      throw error;
    }
  });
  return [JSON.stringify(yaml.raw()), ...texts].join('\n');
}
