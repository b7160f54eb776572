import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { shownPath } from '../../base/paths.js';
import { updateScenarios } from '../../scenario/update.js';
import { type Output, type Style, styled } from '../output.js';

const STYLES: Record<string, Style | undefined> = { '+': 'green', '-': 'red', '@': 'cyan' };

/** Rewrites the expected traces, and shows what changed. */
export async function update(files: string[], out: Output): Promise<{ file: string; diff: string }[]> {
  const onProgress = (done: number): void => out.progress(`Updating: ${done} of ${files.length} scenarios`);
  return (await updateScenarios(files, onProgress)).map(({ file, before, after }) => {
    const name = shownPath(file);
    const diff = createTwoFilesPatch(name, name, before, after, undefined, undefined, {
      context: 2,
      headerOptions: FILE_HEADERS_ONLY,
    });
    const lines = diff.split(/\r?\n/).map((line) => styled(STYLES[line.charAt(0)] ?? 'dim', line));
    out.say(lines);
    return { file, diff };
  });
}
