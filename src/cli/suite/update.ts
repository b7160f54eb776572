import { basename } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { displayPath } from '../../base/fs/paths.js';
import { withNewlines } from '../../input/encoding.js';
import { MANIFEST } from '../../scenario/scenario.js';
import { type UpdateResult, updateScenarios } from '../../scenario/update/update.js';
import { type Output, styled, type TextStyle, warning } from '../output.js';

const STYLES: Record<string, TextStyle | undefined> = { '+': 'green', '-': 'red', '@': 'cyan' };

/** Rewrites the expected traces, and shows what changed and what did not. */
export async function update(
  files: string[],
  out: Output,
): Promise<{ updated: { file: string; diff: string }[]; not_updated: UpdateResult['left'] }> {
  const onProgress = (done: number): void => out.progress(`Updating: ${done} of ${files.length} scenarios`);
  const { rewrites, left } = await updateScenarios(files, onProgress);
  const updated = rewrites.map(({ file, before, after }) => {
    const name = displayPath(file);
    const [old = '', fresh = ''] = [before, after].map(withNewlines);
    const diff = createTwoFilesPatch(name, name, old, fresh, undefined, undefined, {
      context: 2,
      headerOptions: FILE_HEADERS_ONLY,
    });
    out.print(diff.split('\n').map((line) => styled(STYLES[line.charAt(0)] ?? 'dim', line)));
    if (basename(file) !== MANIFEST)
      out.warn([warning(`${name} is shared. If other scenarios include it, run those too.`)]);
    return { file, diff };
  });
  for (const { file, why } of left) out.print([[styled('yellow', `${displayPath(file)} was not updated. `), why], '']);
  return { updated, not_updated: left };
}
