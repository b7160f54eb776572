/** GitHub takes 65,536 characters. This leaves room for what must follow. */
const MOST = 64_000;

/** A text that fits, with a pointer to the rest. A code block that is cut is closed, so that nothing in it comes alive. */
export function shortened(text: string, pointer: string): string {
  if (text.length <= MOST) return text;
  const lines = text
    .slice(0, MOST)
    .replace(/[\ud800-\udbff]$|\n`*$/, '')
    .split('\n');
  let open = '';
  for (const line of lines) if (/^`{3,}$/.test(line)) open = open === '' ? line : line === open ? '' : open;
  // A fence that long would not fit twice.
  const kept = open.length > 1000 ? lines.slice(0, lines.lastIndexOf(open)) : [...lines, open];
  return `${kept.join('\n')}\n\nThis is shortened. ${pointer}`;
}
