/** A Markdown list, whose items may have several lines. */
export const bullets = (items: string[]): string =>
  items.map((item) => `- ${item.replaceAll('\n', '\n  ')}`).join('\n');

/** Someone else's text in a Markdown code block that nothing in it can close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

/** Inserts an invisible character, so that GitHub finds no mention or issue in a title or a commit message. */
export const escapeMentions = (text: string): string =>
  text.replace(/@(?=\w)|#(?=\d)|\bGH-(?=\d)|\/(?=(?:issues|pull)\/\d)/gi, '$&\u2060');

/** Markdown for a terminal, where the backslash of an escape would be read as part of a name. Code stays as it is. */
export const withoutEscapes = (markdown: string): string =>
  markdown.replace(
    /^ *(`{3,}).*\n[\s\S]*?^ *\1$|`[^`\n]*`|\\([!-/:-@[-`{-~])/gm,
    (whole, _fence, escaped?: string) => escaped ?? whole,
  );
