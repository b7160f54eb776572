import { expect, test } from 'vitest';
import { fenced } from '../../../src/base/text/markdown.ts';
import { viewLines } from '../../../src/cli/views/status.ts';
import { escapeMarkdown } from '../../../src/proof/report/markdown.ts';

test("a terminal shows a view's names as they were written, and its code unchanged", () => {
  const [name, code] = ['test_a[1] * `b` \\. <c>', "like 'a\\_b'\n```\n\\*"];
  const rest = `\`\\.\`\n${fenced(code)}`;
  const lines = viewLines([{ title: 'The proof', body: `${escapeMarkdown(name)}\n${rest}` }]);
  expect(lines.filter((line) => line.length === 3).map((line) => line.at(-1))).toEqual(`${name}\n${rest}`.split('\n'));
});
