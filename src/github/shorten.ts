/** GitHub accepts 65,536 characters. This leaves room for the pointer and the markers. */
const MAX_CHARACTERS = 64_000;

/** Cuts a text to fit, with a pointer to the rest. An open code block is closed, so that none of it renders as Markdown. */
export function shortened(text: string, pointer: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const lines = text
    .slice(0, MAX_CHARACTERS)
    .replace(/[\ud800-\udbff]$|\n`*$/, '')
    .split('\n');
  let open = '';
  for (const line of lines) if (/^`{3,}$/.test(line)) open = open === '' ? line : line === open ? '' : open;
  // A fence that long would not fit twice.
  const kept = open.length > 1000 ? lines.slice(0, lines.lastIndexOf(open)) : [...lines, open];
  return `${kept.join('\n')}\n\nThis is shortened. ${pointer}`;
}
