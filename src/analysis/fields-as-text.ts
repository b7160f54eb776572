// Finds each `file_contains` that looks for a field. It would miss the same value written in another way.
import { isMarkdown } from '../input/markdown/parse.js';
import type { ValuePath } from '../input/zod-issues.js';
import { conditionsWithPaths } from '../workflow/condition-paths.js';
import type { Workflow } from '../workflow/workflow.js';

const FIELD = /^\s*["']?([\w-]+)["']?\s*:\s*["']?([^"'\n{[]*?)["']?,?\s*$/;

/** A warning for each, with the `field_equals` to write in its place. */
export function fieldsAsText(workflow: Workflow): { at: ValuePath; message: string; remedy: string }[] {
  return conditionsWithPaths(workflow).flatMap(({ condition, path: at }) => {
    if (condition.kind !== 'file_contains') return [];
    const { file, text } = condition;
    const [, field, value] = FIELD.exec(text) ?? [];
    const isStatus = field === 'status' && (isMarkdown(file) || file.endsWith('/'));
    if (!value || !(isStatus || /\.(json|ya?ml)$/i.test(file))) return [];
    const message = isStatus
      ? "file_contains does not read the status in a file's front matter."
      : `file_contains compares text, so it misses this field if ${file} is spaced or quoted in another way.`;
    const written = [file, field, value].map((word = '') => (/^[\w./-]+$/.test(word) ? word : JSON.stringify(word)));
    return { at, message, remedy: `Write "field_equals: [${written.join(', ')}]".` };
  });
}
